#!/bin/bash
# What memory sampling costs against its rate, with each source that this machine has.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

RUN_SECONDS=${TARGET_SECONDS:-1.5}

# The time that a round of the workload takes, under a prefix or none.
round_ns() {
	"${@:2}" "$WORKLOADS/memory" "$1" 262144 "$RUN_SECONDS" 2>log | awk '$1 == "round_ns" { print $2 }'
}

# by_rate SOURCE OPTION VALUE...
by_rate() {
	local kind value round alone
	"$HOTMAP" mem --source "$1" -- true &>/dev/null || return 0
	for kind in stream gups chase; do
		for ((round = 0; round < ROUNDS; round++)); do
			alone=$(round_ns $kind)
			for value in "${@:3}"; do
				calc "$(round_ns $kind "$HOTMAP" mem --source "$1" "$2" "$value" -o out.txt --) / $alone" \
					'%f\n' >>"$1-$value-$kind"
			done
		done
	done
	for value in "${@:3}"; do
		printf '| %s | %s %s |' "$1" "$2" "$value"
		for kind in stream gups chase; do
			printf ' %.2f |' "$(median <"$1-$value-$kind")"
		done
		echo
	done
}

printf '\nThe time of a round against alone, over 256 MiB; medians of %s\n\n' "$ROUNDS"
printf '| Source | Rate | STREAM | GUPS | Chase |\n|---|---|--:|--:|--:|\n'
by_rate timer -F 99 499 4999
for source in pebs ibs counters; do
	by_rate $source -c 100000 10000 1000
done

# Page faults stand for an event that is counted out. The CPU time is both sides', through to a table.
faults=("$WORKLOADS/touch_pages" 4096 100)
for ((round = 0; round < ROUNDS; round++)); do
	"$MEASURE" alone "${faults[@]}"
	for period in 100 10 2; do
		"$MEASURE" "hotmap-$period" "$HOTMAP" mem --source faults -c $period --by function,page \
			-o out.txt -- "${faults[@]}" 2>log
		"$MEASURE" "perf-$period" sh -c "perf record -q -N -d -e page-faults -c $period -o perf.data \
			-- ${faults[*]} && perf report -i perf.data --mem-mode --sort sym,symbol_daddr --stdio" &>log
	done
done
printf '\n409,600 page faults: all CPU time against alone\n\n| Faults sampled | hotmap | perf record -d |\n|---|--:|--:|\n'
for period in 100 10 2; do
	printf '| %s%% |' $((100 / period))
	for tool in hotmap perf; do
		printf ' %.2f |' "$(paste -d ' ' "$tool-$period" alone | awk '{ print $1 / $4 }' | median)"
	done
	echo
done
