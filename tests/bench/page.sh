#!/bin/bash
# The page of 100,000 stacks over 600 intervals, in Chromium; the agent's page of a whole day; and what
# intervals of 50 ms cost.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

SPREAD=$ROOT/build/tests/web/spread_stacks
DAY_WINDOWS=8640
AGENT_MIB=128
export NODE_PATH=$ROOT/build/web/node_modules no_proxy=127.0.0.1

"$ROOT/tests/web/random-stacks" 100000 >stacks.folded

# Each stack is in three intervals, and some are in all.
"$SPREAD" stacks.folded 600 0.1 500 minute.html
for ((round = 0; round < ROUNDS; round++)); do
	node "$ROOT/tests/web/time_page.js" minute.html
done >actions
target "the time to open, in ms," "$(sed -n 's/^open //p' actions | median)" 2000
target "the slowest step of a drag, in ms," "$(sed -n 's/^drag //p' actions | median)" 100
echo "in a window that holds every view, it is $(sed -n 's/^tall-drag //p' actions | median) ms"

mkdir -m 700 kept
"$SPREAD" stacks.folded $DAY_WINDOWS 10 100 kept
"$HOTMAP" agent -G "$CGROUP" --dir kept --keep 2d --memory ${AGENT_MIB}M --listen 127.0.0.1:0 2>log &
agent=$!
until grep -q serving log; do
	kill -0 $agent
	sleep 0.1
done
curl -sSf -o day.html -w "a day of $DAY_WINDOWS windows takes %{time_total} s, and %{size_download} bytes\n" \
	"$(grep -om1 'http://[0-9.:]*' log)/?since=25h"
peak_kib=$(awk '$1 == "VmHWM:" { print $2 }' /proc/$agent/status)
maps_bytes=$(curl -sSf "$(grep -om1 'http://[0-9.:]*' log)/metrics" | sed -n 's/^hotmap_agent_bpf_map_bytes //p')
kill $agent
wait $agent
echo "it has $(grep -o '"start":' day.html | wc -l) intervals; $(grep -oP '"accounting":"\K[^"]*' day.html)"
target "the agent's peak memory with its BPF maps, in MiB," "$(calc "$peak_kib / 1024 + $maps_bytes / 2^20")" $AGENT_MIB

write_compiler_source
"${ENTER[@]}" sh -c 'while g++ -O2 -c source.cc; do :; done' 2>/dev/null &
disown
for ((round = 0; round < ROUNDS; round++)); do
	"$MEASURE" whole.cost "$HOTMAP" record -G "$CGROUP" -d 5 -o run.pb.gz 2>messages
	"$MEASURE" timed.cost "$HOTMAP" record -G "$CGROUP" -d 5 -i 0.05 -o run.pb.gz 2>messages
done
echo "5 s of g++ take $(cut -d ' ' -f 1 whole.cost | median) s of our CPU time, and $(cut -d ' ' -f 1 timed.cost | median) s with -i 0.05"
