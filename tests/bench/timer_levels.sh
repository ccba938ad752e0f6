#!/bin/bash
# Two truths that depend on the machine: data that fits in L2 is not DRAM, and the time that the
# timer finds in page walks is what huge pages save. PARTS="second_level huge_pages" picks some.
# shellcheck disable=SC2317 # the parts are called by name
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"
# shellcheck source=../e2e/estimate.bash
. "$ROOT/tests/e2e/estimate.bash"

RUNS=${RUNS:-10}
PINNED=(taskset -c "$TARGET_CPU" "$WORKLOADS/memory")

# dram_in_runs TEXT ARRAY ARGUMENT...
dram_in_runs() {
	local run

	for ((run = 0; run < RUNS; run++)); do
		estimate run "${PINNED[@]}" "${@:3}"
		percent run 'level == "DRAM"' "name == \"chase\" && array == \"$2\"" | grep .
	done >shares
	echo "$1, percent called DRAM: $(xargs <shares)"
	target "the most of those" "$(spread <shares | cut -d ' ' -f 3)" 4.99
}

second_level() {
	dram_in_runs "256 KiB" nodes chase 256 2
	dram_in_runs "256 KiB in turns with 256 MiB" small turns 262144 2
}

# Prints a row, and leaves "NANOSECONDS PERCENT" for a step in the named file.
walk() {
	local round verdict

	"$HOTMAP" mem --source timer --by data -o run.txt -- "${PINNED[@]}" chase 1048576 3 >run.out 2>log
	round=$(awk '$1 == "round_ns" { print $2 }' run.out)
	verdict=$(translation_row run.txt '^array')
	echo "| $1 | $((round / 32768)) ns | ${verdict//$'\t'/ | } |"
	echo "$((round / 32768)) ${verdict%%%*}" >>"$1"
}

column_median() {
	cut -d ' ' -f "$2" "$1" | median
}

huge_pages() {
	local round small huge measured estimated

	echo "| Asked for | A step | In page walks | Pages | Huge pages |"
	echo "|---|--:|--:|---|---|"
	for ((round = 0; round < ROUNDS; round++)); do
		walk small
		HUGE_PAGES=1 walk huge
	done
	small=$(column_median small 2) huge=$(column_median huge 2)
	measured=$(calc "$(column_median small 1) / $(column_median huge 1)" %.2f)
	# The time that is not in walks is the same for both.
	estimated=$(calc "(100 - $huge) / (100 - $small)" %.2f)
	echo "Huge pages are $measured times as fast; by the shares of the walks, $estimated times."
	target "the share of the walks on huge pages, over that on small ones," "$(calc "$huge / $small")" 0.8
	target "the gap between the two speed-ups, in percent," \
		"$(calc "100 * sqrt(($estimated / $measured - 1) ^ 2)")" 20
}

for part in ${PARTS:-second_level huge_pages}; do
	"$part"
done
