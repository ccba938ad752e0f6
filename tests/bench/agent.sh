#!/bin/bash
# The agent at its defaults, with memory sampling, while PROCESSES different programs keep every CPU
# busy. It takes three times TARGET_SECONDS, and 30 s more.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

SECONDS_MEASURED=${TARGET_SECONDS:-60}
PROCESSES=${PROCESSES:-200}
cpus=$(nproc)
awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status | tr , '\n' |
	while IFS=- read -r first last; do seq "$first" "${last:-$first}"; done >cpus

metric() {
	curl -sS --noproxy '*' "$url/metrics" | awk -v name="hotmap_$1" 'index($1, name) == 1 { sum += $NF } END { print sum }'
}

# Each is a program, and arguments that keep it busy for good.
# shellcheck disable=SC2016
LOADS=(
	"$WORKLOADS/deep 1000000000"
	"$WORKLOADS/memory hash 4096 1000000"
	'xz -1 -T 1 -c /dev/urandom'
	'gzip -f -c </dev/urandom'
	'sha256sum /dev/zero'
	'awk "BEGIN { for (;;) seen[i++ % 9973] = sprintf(\"%x\", i) }"'
	'perl -e "\$seen{\$i++ % 9973} = join q(,), sort 1 .. 20 while 1"'
	'bash -c "while :; do seen[i++ % 997]=\${PWD//[a-m]/x}; done"'
)

# keep_busy CPU_LIST: PROCESSES of them. Each runs its own copy, which is another binary to hotmap.
# They are nice, or this script and the agent would get a hundredth of a CPU.
keep_busy() {
	local i load
	for ((i = 0; i < PROCESSES; i++)); do
		load=${LOADS[i % ${#LOADS[@]}]}
		[[ -e program-$i ]] || cp "$(command -v "${load%% *}")" "program-$i"
		"${ENTER[@]}" taskset -c "$1" nice -n 19 sh -c "exec ./program-$i ${load#* }" >/dev/null &
		disown
	done
}

# The programs wait until all are there, or the first would slow the start of the rest.
start_together() {
	echo 1 >"$CGROUP/cgroup.freeze"
	keep_busy "$1"
	until (($(wc -l <"$CGROUP/cgroup.procs") >= PROCESSES)); do sleep 0.05; done
	echo 0 >"$CGROUP/cgroup.freeze"
}

"$MEASURE" cost "$HOTMAP" agent -G "$CGROUP" --mem --dir kept --listen 127.0.0.1:0 2>log &
agent=$!
until url=$(grep -som1 'http://[0-9.:]*' log); do
	kill -0 $agent
	sleep 0.05
done
start_together "$(paste -sd , cpus)"

# The first window loads tables and symbols, which later ones do not.
sleep 15
cpu_before=$(metric agent_cpu_seconds_total)
sleep "$SECONDS_MEASURED"
process_percent=$(calc "100 * ($(metric agent_cpu_seconds_total) - $cpu_before) / $SECONDS_MEASURED / $cpus")
kill -INT "$(pgrep -P $agent)"
wait $agent
alive=$(wc -l <"$CGROUP/cgroup.procs")
((alive == PROCESSES)) || { echo "Only $alive of the programs kept running." >&2 && exit 1; }
empty_cgroup
printf '\nThe agent, over %s s of %s busy processes on %s CPUs\n\n' "$SECONDS_MEASURED" "$PROCESSES" "$cpus"
printf 'Its process takes %.3f%% of the machine.\n' "$process_percent"

# slowdown TITLE PREFIX...: sets $percent. Interrupts are charged to the target. At this rate each
# finds the caches cold, so their cost cannot be scaled down from a higher one.
slowdown() {
	local margin
	"${@:2}" "${ENTER[@]}" taskset -c "$TARGET_CPU" \
		"$WORKLOADS/memory_rates" turns compute 2048 "$SECONDS_MEASURED" >ratios 2>log
	grep -q '^events [1-9]' ratios
	read -r percent margin < <(awk '$1 == "ratio" { print $2 }' ratios | slowdown_of_turns)
	printf '%s slow a compute loop by %.2f%% ± %.2f.\n' "$1" "$percent" "$margin"
}

start_together "$(head -n -1 cpus | paste -sd ,)"
slowdown "Bare interrupts at 99 Hz" "$FLOOR" 99 "$CGROUP"
bare_percent=$percent
slowdown "The agent's" "$HOTMAP" agent -G "$CGROUP" --mem --dir kept --
echo
target "the percentage of the machine over the bare interrupts" \
	"$(calc "$process_percent + $percent - $bare_percent")" 0.1
target "its peak MiB" "$(cut -d ' ' -f 3 cost)" 48
