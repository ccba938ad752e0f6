#!/bin/bash
# What it costs to get stacks: hotmap beside the floor and its peers. docs/performance.md has the
# method. LOADS, RATES, TOOLS, ROUNDS and TARGET_SECONDS choose a part of it; a load may name its own
# rates, as in LOADS="deep compiler:4999 storm:99,999". Plain `perf script` is stopped after
# FOLD_SECONDS, and its cost is then a lower bound.
#
# Each trial is kept in TRIALS, a folder that belongs to one build of hotmap, and only the missing
# ones are run. So the same command goes on after a failure, a higher ROUNDS adds rounds, and
# ROUNDS=0 only reports. The report covers all that is kept. Remove the folder to start afresh.
# shellcheck disable=SC2317 # the tools are called by name
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
TRIALS=${TRIALS:+$(realpath -m "$TRIALS")}
# shellcheck source=common.bash
. "$here/common.bash"
# shellcheck source=overhead_tools.bash
. "$here/overhead_tools.bash"
# shellcheck source=overhead_report.bash
. "$here/overhead_report.bash"

LOADS=${LOADS:-deep compiler storm idle}
RATES=${RATES:-99 999 4999}
TOOLS=${TOOLS:-hotmap perf-g perf-dwarf bpftrace $(if command -v profile >/dev/null; then echo profile; fi)}
TARGET_SECONDS=${TARGET_SECONDS:-15}
FOLD_SECONDS=${FOLD_SECONDS:-$(calc "5 + 2 * $TARGET_SECONDS" %d)}
TRIALS=${TRIALS:-$RESULTS/overhead-$(sha256sum "$HOTMAP" | cut -c -8)-${TARGET_SECONDS}s}

write_compiler_source

# write_load UNITS: ./load does that much work on one CPU, in a cgroup that counts its CPU time.
write_load() {
	local work
	case $load in
	deep | idle) work="$WORKLOADS/deep $(($1 * 1000))" ;;
	compiler) work="sh -ec 'for i in \$(seq $1); do g++ -O2 -S -o /dev/null $SCRATCH/source.cc; done'" ;;
	storm) work="sh -ec 'for i in \$(seq $(($1 * 20))); do $WORKLOADS/deep 60; done'" ;;
	*) echo "There is no load called $load." >&2 && exit 2 ;;
	esac
	printf 'echo $$ >%s/busy/cgroup.procs && exec taskset -c %s %s\n' "$CGROUP" "$TARGET_CPU" "$work" >load
	command=(/bin/sh "$SCRATCH/load")
}

size_load() {
	local units=10 kept=$TRIALS/$load.units
	if [[ ! -s $kept ]]; then
		[[ $load != compiler ]] || units=1
		write_load $units
		# The first run reads the programs from disk.
		"${command[@]}"
		"$MEASURE" "$load.size" "${command[@]}"
		calc "1 + 1.05 * $units * $TARGET_SECONDS / $(cut -d ' ' -f 1 "$load.size")" %d >"$kept"
	fi
	write_load "$(<"$kept")"
}

# Each wakes once in 5 s.
start_idle_processes() {
	# shellcheck disable=SC2016
	sh -c 'echo $$ >"$0/cgroup.procs" && for i in $(seq 1000); do perl -e "sleep 5 while 1" & done' \
		"$CGROUP/idle" >/dev/null 2>&1
	while ps -o state= -p "$(paste -sd , "$CGROUP/idle/cgroup.procs")" | grep -c '[RD]' >/dev/null; do
		sleep 0.2
	done
}

# keep ROW STACKS COST...: adds a line to the trials. A stack is whole if it names its program's
# entry. A process that is inside exit or exec has no stack, so those samples count for no tool.
keep() {
	local line
	line="$load $rate $1 $(calc "$busy + $idle") $(awk -v busy="$busy" \
		'{ cpu += $1; if ($2 > wall[FILENAME]) wall[FILENAME] = $2; if ($3 > peak) peak = $3 }
		END { for (step in wall) all += wall[step]; printf "%.4f %.4f %.1f", cpu - busy, all, peak }' "${@:3}")"
	line+=" $(grep . bytes || echo -) $(awk '{ samples += $NF }
		/;(do_exit|bprm_execve)[;_ ]/ { next }
		{ all += $NF }
		/;(_start|_dl_start(_user)?|__libc_start_[a-z_]+)[;@ ]/ { whole += $NF }
		END { print samples + 0, all ? 100 * whole / all : "-" }' "$2")"
	if [[ $line == *' 0 -' && $load != none && $1 != alone && $1 != floor && ! -f stopped ]]; then
		echo "$1 gave no stacks" >&2
		return 1
	fi
	echo "$line $([[ -f stopped ]] && echo 1 || echo 0)" | tee -a "$TRIALS/trials" >>../kept
}

attempt() {
	local tool=$1 busy idle way
	touch stacks bytes
	busy=$(cgroup_seconds busy) idle=$(cgroup_seconds idle)
	"record_$tool" "$rate" || return
	busy=$(calc "$(cgroup_seconds busy) - $busy") idle=$(calc "$(cgroup_seconds idle) - $idle")
	[[ $tool == perf-* ]] || {
		keep "$tool" stacks cost
		return
	}
	fold_lean && keep "$tool-lean" lean.stacks cost lean.cost && fold_plain || return
	for way in plain flamegraph; do
		[[ ! -f $way.cost ]] || keep "$tool-$way" $way.stacks cost $way.cost || return
	done
}

# trial RATE TOOL. One that fails makes the script fail, but only after the others have run.
trial() {
	local rate=$1 line
	mkdir trial
	: >kept
	(cd trial && attempt "$2") 2>log || {
		progress "FAILED: $load at $rate Hz under $2: $(tail -n 5 log)"
		missed=1
	}
	rm -r trial
	while read -r line; do progress "$line"; done <kept
}

# wanted RATE ROUND: the tools that lack that round. Each round starts with another one.
wanted() {
	local tools tool i
	read -ra tools <<<"floor $TOOLS"
	for i in "${!tools[@]}"; do
		tool=${tools[(i + 2 * $2) % ${#tools[@]}]}
		# libbpf-tools' profile follows a few PIDs, and neither children nor a cgroup.
		[[ $tool != profile || $load == deep ]] || continue
		[[ $load != none || $tool =~ hotmap|perf|bpftrace ]] || continue
		(($(grep -cE "^$load $1 $tool(-lean)? " "$TRIALS/trials") > $2)) || echo "$tool"
	done
}

# The load runs alone before and after each turn of the tools.
run_load() {
	local round rate tools tool started=
	for ((round = 0; round < ROUNDS; round++)); do
		for rate in "$@"; do
			tools=$(wanted "$rate" $round)
			[[ $tools ]] || continue
			if [[ ! $started ]]; then
				started=yes
				size_load
				[[ $load != idle ]] || start_idle_processes
				trial 0 alone
			fi
			for tool in $tools; do
				trial "$rate" "$tool"
			done
			trial 0 alone
		done
	done
	empty_cgroup
}

run_fixed_cost() {
	local load=none command=(/bin/true) round tool
	for ((round = 0; round < ROUNDS; round++)); do
		for tool in $(wanted 999 $round); do
			trial 999 "$tool"
		done
	done
}

mkdir -p "$TRIALS" "$CGROUP"/{busy,idle,script}
# The CPU seconds of the target and of the tool itself; the tool's wall-clock seconds and peak memory.
[[ -s $TRIALS/trials ]] || echo load rate tool target own wall mib bytes samples whole stopped >"$TRIALS/trials"
progress "$TRIALS/trials: $(head -n 1 "$TRIALS/trials")"
run_fixed_cost
for choice in $LOADS; do
	load=${choice%:*}
	[[ $choice == *:* ]] || choice=$load:$RATES
	IFS=', ' read -ra rates <<<"${choice#*:}"
	run_load "${rates[@]}"
done
report
