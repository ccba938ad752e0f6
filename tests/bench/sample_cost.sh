#!/bin/bash
# The time that one sample takes from its target: the bare interrupt, bpf_get_stackid, and hotmap.
# OTHERS="FILE..." adds other builds of hotmap to the same run. docs/performance.md has the method.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

RATE=4999
# Where a run's memory happens to lie is worth 0.3 µs, so there are many short ones.
ROUNDS=$((4 * ROUNDS))
read -ra builds <<<"$HOTMAP ${OTHERS:-}"

# Appends a line "NAME GAPS MEDIAN_NS" for each profiler to the file "gaps".
run_round() {
	local target index profilers=()
	rm -f profilers said
	mkfifo profilers
	taskset -c "$TARGET_CPU" "$RESULTS/sample_cost" $RATE "${TARGET_SECONDS:-1}" <profilers >said &
	target=$!
	exec 4>profilers
	until [[ -s said ]]; do sleep 0.02; done
	for index in "${!builds[@]}"; do
		"${builds[index]}" record -e cpu-clock -F $RATE -p $target -o "stacks$index" 2>"log$index" 4>&- &
		profilers+=($!)
		until grep -qE 'poll' "/proc/$!/wchan"; do sleep 0.02; done
		echo "build$index $!" >&4
	done
	exec 4>&-
	wait $target "${profilers[@]}"
	tail -n +2 said | awk '$1 == "floor" { floor = $3 } { print $1, $3, $3 - floor }' >>gaps
}

# of NAME COLUMN: "MEDIAN LEAST MOST", in microseconds.
of() {
	awk -v name="$1" -v column="$2" '$1 == name { print $column / 1000 }' gaps | spread
}

row() {
	local middle least most
	read -r middle least most < <(of "$1" 3)
	printf '| %s | %.2f | %.2f | %.2f to %.2f |\n' "$2" "$(of "$1" 2 | cut -d ' ' -f 1)" "$middle" "$least" "$most"
}

for ((round = 0; round < ROUNDS; round++)); do
	run_round
done
printf '\nOne sample of a stack 20 to 40 frames deep, in µs; %d rounds\n\n' "$ROUNDS"
printf '| Profiler | The target loses | Over the floor | Range |\n|---|--:|--:|--:|\n'
row floor 'The floor'
row stackid 'bpf_get_stackid, with frame pointers'
for index in "${!builds[@]}"; do
	row "build$index" "${builds[index]#"$ROOT/build/"}"
done
echo
target "the BPF program's own µs" "$(of build0 3 | cut -d ' ' -f 1)" "$(of stackid 3 | cut -d ' ' -f 1)"
target "the percentage of cut stacks" \
	"$(awk '{ all += $NF } !/;_start;/ { cut += $NF } END { print 100 * cut / all }' stacks0)" 1
