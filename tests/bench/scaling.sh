#!/bin/bash
# How cost follows the samples, the stacks and the processes. Page faults are the event, as their
# number and their stacks are known.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# run NAME COMMAND...: appends the CPU seconds that hotmap adds to NAME.added.
run() {
	"$MEASURE" bare "${@:2}"
	"$MEASURE" profiled "$HOTMAP" record -e page-faults -c 1 --memory 512M -o out --stats stats.json \
		-- "${@:2}" 2>messages
	jq -e '.taken == .shown and .degraded == {}' stats.json >/dev/null ||
		{ echo "$1 lost detail: $(<messages)" >&2 && exit 1; }
	paste profiled bare | awk 'END { print $1 - $4 }' >>"$1.added"
}

# bytes NAME PERIOD: the second interval of a steady program, when its unwind tables are loaded.
bytes() {
	"$HOTMAP" record -e page-faults -c "$2" -i 1 -d 2.2 -o out.json -- \
		"${ENTER[@]}" "$WORKLOADS/touch_pages" 1000 1000000 2>messages
	empty_cgroup
	jq -s '.[1].accounting.transferred_bytes' out.json >>"$1.bytes"
	jq -s '.[1].accounting.taken' out.json >>"$1.samples"
}

# shellcheck disable=SC2016
PROCESSES=(bash -c 'for ((i = 0; i < $0; i++)); do /bin/true; done')

for ((round = 0; round < ROUNDS; round++)); do
	bytes few 10
	bytes many 1
	run nothing /bin/true
	run few-stacks "$WORKLOADS/many_stacks" 10000
	run many-stacks "$WORKLOADS/many_stacks" 100000
	run few-processes "${PROCESSES[@]}" 300
	run many-processes "${PROCESSES[@]}" 3000
done

echo "Median, least and most of $ROUNDS rounds"
for file in *.samples *.bytes *.added; do
	printf '%-22s %s\n' "$file" "$(spread <"$file")"
done

target "bytes moved for 10 times the samples, as a multiple" \
	"$(calc "$(median <many.bytes) / $(median <few.bytes)")" 1
fixed=$(median <nothing.added)
for kind in stacks processes; do
	few=$(median <"few-$kind.added")
	many=$(median <"many-$kind.added")
	target "added CPU for 10 times the $kind, as a multiple" "$(calc "$many / $few")" 12
	echo "  without the $fixed s of an empty run: $(calc "($many - $fixed) / ($few - $fixed)" %.1f)"
done
