#!/bin/bash
# How much `hotmap mem --source timer` slows its target at the default rate. Prints the table of
# docs/estimates.md, and fails above 2%. tests/workloads/memory_rates.c tells how it is measured.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

TARGET_SECONDS=${TARGET_SECONDS:-10}
DEFAULT_HZ=499

# slowdown NAME PROFILER...: prints a cell, and adds its median to the file NAME.
slowdown() {
	"${@:2}" "${ENTER[@]}" taskset -c "$TARGET_CPU" "$WORKLOADS/memory_rates" turns "$kind" "$kib" \
		"$TARGET_SECONDS" >run.out 2>log
	grep -q '^events [1-9]' run.out
	awk '$1 == "ratio" { print $2 }' run.out | slowdown_of_turns | tee -a "$1" |
		awk '{ printf " %.1f%% ± %.1f |", $1, $2 }'
}

worst() {
	sort -g "$1" | awk 'END { print $1 }'
}

echo "| Workload | The bare timer | The default table | With stacks too |"
echo "|---|--:|--:|--:|"
for workload in "compute 2048" "stream 262144" "chase 262144" "gups 262144"; do
	read -r kind kib <<<"$workload"
	printf '| %s |' "$kind"
	slowdown floor "$FLOOR" $DEFAULT_HZ "$CGROUP"
	slowdown table "$HOTMAP" mem --source timer -o table.txt --
	slowdown stacks "$HOTMAP" mem --source timer -o table.txt -o graph.svg --
	echo
done
target "the worst slowdown by the default table, in percent," "$(worst table)" 2
target "the same with stacks" "$(worst stacks)" 2
