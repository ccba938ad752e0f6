#!/bin/bash
# Which rate of memory sampling buys which accuracy at which cost, with each source that this machine
# has. tests/workloads/memory_rates.c has the truths, and tells how a slowdown is measured.
# TARGET_SECONDS is the length of a run for accuracy; a run for slowdown is four times that. Page
# faults get half of each. The raw figures stay in build/bench/memory_rates, and ROUNDS=0 reports them.
# ONLY_FAULTS=1 leaves out the other sources.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"
# shellcheck source=../e2e/estimate.bash
. "$ROOT/tests/e2e/estimate.bash"

TARGET_SECONDS=${TARGET_SECONDS:-2}
KEPT=$RESULTS/memory_rates
LARGE_KIB=262144
FAULTS_KIB=4096
FAULT_PERIODS=(100 10 2)

# sample SOURCE VALUE ARGUMENT...: runs the workload, and leaves run.out, ./cost, and a table.
# The source "none" is no profiler at all, "floor" the bare timer, and "perf" is perf on page faults.
sample() {
	local workload=("${ENTER[@]}" taskset -c "$TARGET_CPU" "$WORKLOADS/memory_rates" "${@:3}") option=-c
	rm -f cost
	[[ $1 != timer ]] || option=-F
	case $1 in
	none) "${workload[@]}" ;;
	floor) "$FLOOR" "$2" "$CGROUP" "${workload[@]}" ;;
	perf)
		"$MEASURE" cost perf record -q -B -N -d -e page-faults -c "$2" -o perf.data -- "${workload[@]}" &&
			{ [[ $3 == turns ]] ||
				"$MEASURE" cost perf report -i perf.data --mem-mode --sort sym,symbol_daddr --stdio >table; }
		;;
	counters) "$MEASURE" cost "$HOTMAP" mem --source "$1" -c "$2" --by function -o run.csv -- "${workload[@]}" ;;
	*) "$MEASURE" cost "$HOTMAP" mem --source "$1" $option "$2" --by function,page -o run.csv -- "${workload[@]}" ;;
	esac >run.out 2>log || {
		progress "FAILED: $*: $(tail -n 5 log)"
		missed=1
		return 1
	}
}

# slowdown SOURCE VALUE KIND KIB SECONDS
slowdown() {
	sample "$1" "$2" turns "${@:3}" || return 0
	if [[ $1 != none ]] && grep -qx 'events 0' run.out; then
		progress "FAILED: $*: there was no event to switch"
		missed=1
		return
	fi
	awk '$1 == "ratio" { print $2 }' run.out >"$KEPT/$1-$2.$3"
	progress "$1 $2: $3 is slowed by $(slowed "$1-$2.$3")"
}

# accuracy SOURCE VALUE KIND KIB SECONDS: keeps "SAMPLES ERROR DRAM_PERCENT CACHE_PERCENT OWN_CPU".
accuracy() {
	local before truth=75 large='name ~ /^walk_(first|second)/' first='array == "first"' dram=- cache=- share line
	before=$(cgroup_seconds .)
	sample "$1" "$2" truth "${@:3}" || return 0
	case $1 in
	timer) truth=$(awk '$1 == "time_share" { print $2 }' run.out) ;;
	counters) first='name ~ /^walk_first/' ;;
	faults | perf) large='array != ""' ;;
	esac
	[[ $1 != perf ]] || perf script -i perf.data -F addr |
		awk 'BEGIN { print "samples,page" } { count[$1]++ } END { for (at in count) print count[at] ",0x" at }' >run.csv
	if [[ $1 =~ timer|pebs|ibs ]]; then
		dram=$(percent run 'level ~ /DRAM/' "op != \"none\" && $large")
		cache=$(percent run 'level ~ /^(cache|L1|LFB|L2)$/' 'op != "none" && name ~ /^walk_small/')
	fi
	share=$(rows run "op != \"none\" && $large { all += samples; if ($first) part += samples }
		END { print all ? 100 * part / all : 0 }")
	line="$(rows run '{ all += samples } END { print all + 0 }') $(calc "$share - $truth") ${dram:--} ${cache:--}"
	line+=" $(awk "{ cpu += \$1 } END { print cpu - ($(cgroup_seconds .) - $before) }" cost)"
	echo "$line" >>"$KEPT/$1-$2.accuracy"
	progress "$1 $2: $line"
}

measure_source() {
	local value kind run
	for value in "${@:2}"; do
		echo "$1 $value" >>"$KEPT/rows"
		for kind in stream gups chase; do
			slowdown "$1" "$value" $kind $LARGE_KIB "$(calc "4 * $TARGET_SECONDS")"
		done
		[[ $1 != none && $1 != floor ]] || continue
		for ((run = 0; run < 2 * ROUNDS; run++)); do
			accuracy "$1" "$value" shares $LARGE_KIB "$TARGET_SECONDS"
		done
	done
}

# Page faults stand for an event that is counted out. STREAM, GUPS and the chase take none.
measure_faults() {
	local period source run
	slowdown none 0 faults $FAULTS_KIB "$(calc "2 * $TARGET_SECONDS")"
	for period in "${FAULT_PERIODS[@]}"; do
		for source in faults perf; do
			echo "$source $period" >>"$KEPT/rows"
			slowdown $source "$period" faults $FAULTS_KIB "$(calc "2 * $TARGET_SECONDS")"
		done
		for ((run = 0; run < 2 * ROUNDS; run++)); do
			for source in faults perf; do
				accuracy $source "$period" faults $FAULTS_KIB "$(calc "$TARGET_SECONDS / 2")"
			done
		done
	done
}

slowed() {
	[[ ! -s $KEPT/$1 ]] || slowdown_of_turns <"$KEPT/$1" | awk '{ printf "%+.1f%% ± %.1f", $1, $2 }'
}

title() {
	case $1 in
	none) echo 'no profiler |' ;;
	floor) echo "the bare timer | $2 Hz" ;;
	timer) echo "timer | $2 Hz" ;;
	faults) echo "faults | $((100 / $2))%" ;;
	perf) echo "perf record -d, faults | $((100 / $2))%" ;;
	*) echo "$1 | 1 in $2" ;;
	esac
}

# mean FILE COLUMN FORMAT
mean() {
	awk -v at="$2" -v format="$3" '$at != "-" { sum += $at; count++ } END { if (count) printf format, sum / count }' "$1"
}

worst_slowdown() {
	local kind
	for kind in stream gups chase faults; do
		slowed "$1.$kind"
		echo
	done | grep . | sort -g | tail -n 1 | cut -d ' ' -f 1
}

report() {
	local source value kind runs seconds
	seconds=$(<"$KEPT/seconds")
	printf '\nSlowdown: the median of pairs of turns, with its 95%% confidence\n\n'
	printf '| Source | Rate | STREAM | GUPS | Chase | Only page faults |\n|---|--:|--:|--:|--:|--:|\n'
	while read -r source value; do
		printf '| %s |' "$(title "$source" "$value")"
		for kind in stream gups chase faults; do
			printf ' %s |' "$(slowed "$source-$value.$kind")"
		done
		echo
	done <"$KEPT/rows"

	printf '\nWhat a rate buys in a run of %s s, or %s s of page faults. The error is the root mean square.\n\n' \
		"$seconds" "$(calc "$seconds / 2" %g)"
	echo "| Source | Rate | Samples | Error of a 75% share, points | 256 MiB walk called DRAM | 16 KiB walk called cache | Worst slowdown | The profiler's own CPU, s |"
	echo '|---|--:|--:|--:|--:|--:|--:|--:|'
	while read -r source value; do
		runs=$KEPT/$source-$value.accuracy
		[[ -s $runs ]] || continue
		printf '| %s ' "$(title "$source" "$value")" "$(mean "$runs" 1 %.0f)" \
			"$(awk '{ sum += $2 ^ 2 } END { printf "%.2g", sqrt(sum / NR) }' "$runs")" \
			"$(mean "$runs" 3 %.0f%%)" "$(mean "$runs" 4 %.0f%%)" \
			"$(worst_slowdown "$source-$value")" "$(mean "$runs" 5 %.2f)"
		echo '|'
	done <"$KEPT/rows"
}

check_faults() {
	local period ours perfs
	echo
	for period in "${FAULT_PERIODS[@]}"; do
		[[ -s $KEPT/faults-$period.faults && -s $KEPT/perf-$period.faults ]] || continue
		read -r ours _ < <(slowdown_of_turns <"$KEPT/faults-$period.faults")
		read -r perfs _ < <(slowdown_of_turns <"$KEPT/perf-$period.faults")
		target "$((100 / period))% of the faults: our slowdown in percent, against that of perf record -d," \
			"$ours" "$(calc "$perfs" %.3g)"
	done
}

measure_accesses() {
	local source
	measure_source none 0
	measure_source floor 4999
	measure_source timer 99 499 4999
	for source in pebs ibs counters; do
		if "$HOTMAP" mem --source $source -- true &>log; then
			measure_source $source 100000 10000 1000
		else
			progress "left out: $(head -n 1 log)"
		fi
	done
}

if ((ROUNDS)); then
	rm -rf "$KEPT"
	mkdir -p "$KEPT"
	echo "$TARGET_SECONDS" >"$KEPT/seconds"
	[[ ${ONLY_FAULTS:-} ]] || measure_accesses
	measure_faults
fi
report
check_faults
