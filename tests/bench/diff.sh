#!/bin/bash
# How often the gate of `diff` is right beside a neighbour that comes and goes, and how fast it is.
# docs/diff.md has the method. PARTS picks some of the three; KEEP names a folder for the runs.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

BLOCKS=10
RUNS=5
STACKS=${STACKS:-30000}
# What five_jobs is given: the work of `parse`, and of everything, in percent.
declare -A WORK=([a]='100 100' [b]='100 100' [c]='100 100' [parse]='130 100' [all]='100 130')
SAME_PAIRS=('a b' 'b c' 'c a' 'b a')

start_neighbour() {
	[[ -e table ]] && return
	head -c 128M /dev/zero >table
	"${ENTER[@]}" "$WORKLOADS/five_jobs" table neighbour &
	disown
}

# The variants take turns, as with --run-before, and each block gets a folder for each.
record_blocks() {
	local block run variant
	for ((block = 0; block < BLOCKS; block++)); do
		progress "block $((block + 1)) of $BLOCKS"
		for ((run = 0; run < RUNS; run++)); do
			for variant in a parse b all c; do
				mkdir -p "runs/$block/$variant"
				# shellcheck disable=SC2086 # two arguments
				"$HOTMAP" record -F 4999 -o "runs/$block/$variant/$run.pb.gz" -- \
					"$WORKLOADS/five_jobs" table 200 ${WORK[$variant]} 2>errors ||
					{ cat errors >&2 && return 1; }
			done
		done
	done
}

# gate_fails ARGUMENT...: leaves the comparison in diff.json. An error ends the benchmark.
gate_fails() {
	local status=0
	"$HOTMAP" diff --fail-over 10 --fail-status 3 -o diff.json "$@" 2>errors || status=$?
	((status == 0 || status == 3)) || { cat errors >&2 && exit 1; }
	((status == 3))
}

judge_gate() {
	local block pair before after five=0 one=0 parse=0 all=0
	for ((block = 0; block < BLOCKS; block++)); do
		for pair in "${!SAME_PAIRS[@]}"; do
			read -r before after <<<"${SAME_PAIRS[pair]}"
			before=runs/$block/$before after=runs/$block/$after
			gate_fails --before "$before" --after "$after" && five=$((five + 1))
			gate_fails "$before/$pair.pb.gz" "$after/$pair.pb.gz" && one=$((one + 1))
		done
		gate_fails --before "runs/$block/a" --after "runs/$block/parse" &&
			jq -e '.rows[0].function == "parse" and (.gate.message | contains("parse"))' \
				diff.json >/dev/null || parse=$((parse + 1))
		gate_fails --before "runs/$block/b" --after "runs/$block/all" &&
			jq -e '.gate.message | startswith("CPU time grew")' diff.json >/dev/null ||
			all=$((all + 1))
		jq '100 * .totals[0].before_spread' diff.json >>spreads
	done
	printf 'Runs of one program spread by %.1f%% (%.1f%% to %.1f%%)\n' \
		"$(median <spreads)" "$(sort -g spreads | head -1)" "$(sort -g spreads | tail -1)"
	target "false alarms in 40, five runs a side" $five 1
	target "false alarms in 40, one run a side" $one 4
	target "misses in 10, of 30% more work in parse" $parse 1
	target "misses in 10, of 30% more work everywhere" $all 1
}

part_gate() {
	start_neighbour
	record_blocks
	judge_gate
}

# judge_fix NAME BEFORE AFTER: two commands under `mem`, and between those runs under a clock alone.
judge_fix() {
	local name=$1 run side failed=0 TIMEFORMAT=%U
	local -A commands=([before]=$2 [after]=$3)
	progress "$name"
	mkdir -p "runs/$name/"{before,after}
	for ((run = 0; run < RUNS; run++)); do
		for side in before after; do
			"$HOTMAP" mem --source timer -o "runs/$name/$side/$run.pb.gz" -- \
				sh -c "${commands[$side]}" >/dev/null 2>errors || { cat errors >&2 && exit 1; }
			{ time sh -c "${commands[$side]}" >/dev/null; } 2>>"$name.$side"
		done
	done
	gate_fails --before "runs/$name/before" --after "runs/$name/after" && failed=1
	jq -e '.totals[0].verdict == "shrank"' diff.json >/dev/null || failed=1

	local clock reported
	clock=$(paste "$name.before" "$name.after" |
		awk '{ before += $1; after += $2 } END { print 100 * (after / before - 1) }')
	reported=$(jq '100 * .totals[0].growth' diff.json)
	printf '%s: the clock shows %.1f%%, and diff %.1f%%\n' "$name" "$clock" "$reported"
	target "$name, points between those" "$(calc "sqrt(($clock - $reported) ^ 2)")" 10
	target "$name, failed gates or unreported gains" $failed 0
}

part_fixes() {
	start_neighbour
	gcc -O2 -g "$ROOT/docs/examples/orders.c" -o orders
	gcc -O2 -g -DFIXED "$ROOT/docs/examples/orders.c" -o orders-fixed
	judge_fix walkthrough './orders 20' './orders-fixed 20'
	judge_fix hot-cold "$WORKLOADS/hot_cold joined 50" "$WORKLOADS/hot_cold split 50"
}

part_speed() {
	local size round TIMEFORMAT='%U %S'
	empty_cgroup
	progress "$STACKS stacks, and ten times as many"
	for size in 1 10; do
		"$ROOT/tests/web/random-stacks" $((size * STACKS)) >$size.before
		awk 'NR % 10 { $2 += NR % 3 + /parse_parse/ * $2; print }' $size.before >$size.after
	done
	for ((round = 0; round < ROUNDS; round++)); do
		for size in 1 10; do
			{ time "$HOTMAP" diff $size.before $size.after >/dev/null; } 2>&1 |
				awk '{ print $1 + $2 }' >>$size.seconds
		done
	done
	echo "CPU seconds to compare: $(median <1.seconds) and $(median <10.seconds)"
	target "the time for ten times the stacks" \
		"$(calc "$(median <10.seconds) / $(median <1.seconds)")" 12
}

for part in ${PARTS:-gate fixes speed}; do
	"part_$part"
done
[[ -z ${KEEP:-} ]] || cp -r runs/. "$KEEP"
