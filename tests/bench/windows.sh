#!/bin/bash
# The memory that merging an agent's windows takes, where all hold the same 2,000 stacks.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

"$HOTMAP" record -e page-faults -c 1 -o window.pb.gz -- "$WORKLOADS/many_stacks" 2000 2>messages
now=$(date +%s)

for count in 30 500 3000; do
	mkdir "$count"
	for ((i = 1; i <= count; i++)); do
		TZ=UTC printf -v name 'hotmap-%(%Y%m%dT%H%M%S)T.000Z-10000ms.pb.gz' $((now - 10 * i))
		ln window.pb.gz "$count/$name"
	done
done

# run COUNT FORMAT
run() {
	"$MEASURE" "$1.$2.cost" "$HOTMAP" report "$1" -f "$2" -o out 2>messages
	awk -v what="$1 windows to $2" '{ printf "%-24s %4.1f s of CPU, %3.0f MiB\n", what, $1, $3 }' "$1.$2.cost"
}

# compare COUNT FORMAT
compare() {
	run "$@"
	target "memory for $1 windows to $2, as a multiple of that for 30" \
		"$(calc "$(cut -d ' ' -f 3 "$1.$2.cost") / $(cut -d ' ' -f 3 "30.$2.cost")")" 2
}

run 30 folded
run 30 pprof
compare 500 folded
compare 3000 folded
compare 3000 pprof
