#!/bin/bash
# How much `hotmap mem --source timer` slows its target at the default rate, beside cachegrind.
# Prints the table of docs/estimates.md, and fails above 3%.
# shellcheck disable=SC2317 # the runners are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
pairs=${PAIRS:-11}
status=0

round_ns() {
	"$@" 2>"$folder/log" | awk '$1 == "round_ns" { print $2 }' | grep . ||
		{ cat "$folder/log" >&2 && false; }
}

# The table and the flame graph make it unwind stacks and name data too.
profiled() {
	"$root/build/hotmap" mem --source timer -o "$folder/table.txt" -o "$folder/graph.svg" -- "$@"
}

simulated() {
	valgrind --tool=cachegrind --cache-sim=yes --cachegrind-out-file="$folder/out" "$@"
}

# ratios COUNT RUNNER COMMAND...: the lower quartile, median and upper quartile of the time under
# RUNNER over the time alone, from pairs of runs.
ratios() {
	local alone watched

	for _ in $(seq "$1"); do
		alone=$(round_ns "${@:3}")
		watched=$(round_ns "${@:2}")
		echo "$watched $alone"
	done | awk '{ print $1 / $2 }' | sort -g | awk '{ ratio[NR] = $1 }
		END { print ratio[int((NR + 3) / 4)], ratio[int((NR + 1) / 2)], ratio[NR + 1 - int((NR + 3) / 4)] }'
}

echo "| Workload | Slowed by the timer source | Quartiles of $pairs pairs | Under cachegrind |"
echo "|---|---|---|---|"
for workload in "compute 16" "chase 16" "dijkstra 65536" "gups 262144"; do
	read -r kind kib <<<"$workload"
	command=("$root/build/workloads/memory" "$kind" "$kib" 1)
	read -r low median high < <(ratios "$pairs" profiled "${command[@]}")
	read -r _ simulator _ < <(ratios 1 simulated "${command[@]}")
	awk -v name="$kind, $(numfmt --to=iec-i --suffix=B $((kib * 1024)))" -v low="$low" \
		-v median="$median" -v high="$high" -v simulator="$simulator" 'BEGIN {
		printf "| %s | %+.1f%% | %+.1f%% to %+.1f%% | %.0f times as slow |\n", name,
			100 * median - 100, 100 * low - 100, 100 * high - 100, simulator
		exit median > 1.03
	}' || status=1
done
((status == 0)) || echo "MISSED: the target was slowed by more than 3%"
exit $status
