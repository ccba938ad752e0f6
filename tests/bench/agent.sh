#!/bin/bash
# The agent at its defaults, with memory sampling, while every CPU is busy with real programs.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

SECONDS_MEASURED=${TARGET_SECONDS:-60}
cpus=$(nproc)
head -c 4000000 "$HOTMAP" >input

metric() {
	curl -sS --noproxy '*' "$url/metrics" | awk -v name="hotmap_$1" 'index($1, name) == 1 { sum += $NF } END { print sum }'
}

for ((cpu = 0; cpu < cpus; cpu++)); do
	if ((cpu % 2)); then
		"${ENTER[@]}" "$WORKLOADS/memory" hash 262144 1000000 >/dev/null &
	else
		"${ENTER[@]}" sh -c 'while :; do xz -c input >/dev/null; done' &
	fi
	disown
done
"$MEASURE" cost "$HOTMAP" agent -G "$CGROUP" --mem --dir kept --listen 127.0.0.1:0 \
	-d $((SECONDS_MEASURED + 20)) 2>log &
agent=$!

# The first window loads tables and symbols, which later ones do not.
sleep 15
url=$(grep -om1 'http://[0-9.:]*' log)
cpu_before=$(metric agent_cpu_seconds_total)
sleep "$SECONDS_MEASURED"
process_percent=$(calc "100 * ($(metric agent_cpu_seconds_total) - $cpu_before) / $SECONDS_MEASURED / $cpus")
wait $agent
empty_cgroup

# The interrupts are charged to the target, and are too few to see there. So one is timed at a rate
# where it shows, and that is scaled down.
interrupt_us() {
	local round load=("$WORKLOADS/deep" 30000)
	rm -f alone sampled
	for ((round = 0; round < ROUNDS; round++)); do
		"$MEASURE" alone "${load[@]}"
		"$HOTMAP" "$1" -F 4999 -o out.pb.gz -- "$MEASURE" sampled "${load[@]}" 2>log
	done
	paste -d ' ' sampled alone | awk '{ print 1e6 * ($1 - $4) / $1 / 4999 }' | median
}
interrupt_percent=$(calc "100 * 99 * ($(interrupt_us record) + $(interrupt_us mem)) / 1e6")

printf '\nThe agent, over %s s on %s busy CPUs\n\n' "$SECONDS_MEASURED" "$cpus"
printf 'Its process: %.2f%% of the machine. Its interrupts, estimated: %.2f%%.\n\n' "$process_percent" "$interrupt_percent"
target "the percentage of the machine, both together" "$(calc "$process_percent + $interrupt_percent")" 0.5
target "its peak MiB" "$(cut -d ' ' -f 3 cost)" 64
