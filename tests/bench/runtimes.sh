#!/bin/bash
# What it costs to read Python, Java and Node: how much each is slowed, and hotmap's memory beside
# all three. RUNTIMES and TARGET_SECONDS choose a part. docs/performance.md has the method.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

RUNTIMES=${RUNTIMES:-python java node}
TARGET_SECONDS=${TARGET_SECONDS:-20}
WORK=$ROOT/tests/bench/runtimes
JDK=${JDK:-/usr/lib/jvm/java-17-openjdk-amd64}
NODE=$(realpath "${NODE:-$ROOT/build/node/22}") # so that its processes are named "node"
PYTHON=/usr/bin/python3.11
FAST_RATE=4999
WORKERS=50

set_command() {
	case $1 in
	python) command=("$PYTHON" "$WORK/work.py") ;;
	java) command=("$JDK/bin/java" -cp . Work) ;;
	node) command=("$NODE" "$WORK/work.js") ;;
	esac
}

# share FOLDED REGEX: the percentage of the samples whose stack matches.
share() {
	PATTERN=$2 awk '{ all += $NF } $0 ~ ENVIRON["PATTERN"] { part += $NF } END { print 100 * part / all }' "$1"
}

# slowdown RUNTIME HZ SECONDS: "PERCENT MARGIN".
slowdown() {
	set_command "$1"
	"$HOTMAP" record -e cpu-clock -F "$2" -o "$1.folded" -- \
		taskset -c "$TARGET_CPU" "$RESULTS/turns" 1 "$3" "${command[@]}" 2>log | slowdown_of_turns
}

measure_slowdown() {
	local percent margin fast
	read -r percent margin < <(slowdown "$1" 99 "$TARGET_SECONDS")
	read -r fast _ < <(slowdown "$1" $FAST_RATE "$(calc "$TARGET_SECONDS / 5")")
	echo "$percent" >"$1.slowdown"
	printf '| %s | %.2f%% ± %.2f | %.1f%% | %.1f |\n' "$1" "$percent" "$margin" "$fast" \
		"$(calc "1e6 / $FAST_RATE * $fast / (100 + $fast)")"
}

# keep_running COMMAND...: in our cgroup, again and again.
keep_running() {
	"${ENTER[@]}" nice sh -c 'while :; do "$@"; done' sh "$@" >/dev/null 2>&1 &
	disown
}

# Real tools, which have much code. The workers are nicer, so that the other two get to run.
measure_memory() {
	local i
	keep_running "$JDK/bin/javac" -d classes "$WORK/Work.java"
	keep_running "$NODE" "$(realpath /usr/bin/tsc)" --noEmit --allowJs --checkJs "$WORK/work.js"
	for ((i = 0; i < WORKERS; i++)); do
		keep_running nice -n 9 "$PYTHON" -m pycodestyle -qq /usr/lib/python3.11
	done
	"$MEASURE" cost "$HOTMAP" record -e cpu-clock -G "$CGROUP" -d "$TARGET_SECONDS" -o all.folded 2>log
	empty_cgroup
	for i in python javac node; do
		echo "$i has $(share all.folded "^$i.*[^]]_\\[j\\]")% of all samples, counting those with a named frame."
	done
}

"$JDK/bin/javac" -d . "$WORK/Work.java"
printf '\n| Runtime | Slowed at 99 Hz | At %s Hz | µs a sample |\n|---|--:|--:|--:|\n' $FAST_RATE
for runtime in $RUNTIMES; do
	measure_slowdown "$runtime"
done
measure_memory
echo
for runtime in $RUNTIMES; do
	target "the percentage by which 99 Hz slows $runtime" "$(<"$runtime.slowdown")" 1
	target "the percentage of its samples without its frames" \
		"$(calc "100 - $(share "$runtime.folded" 'work_\[[ji]\]')")" 25
done
target "hotmap's peak MiB beside a JVM, a Node and $WORKERS Python workers" "$(cut -d ' ' -f 3 cost)" 64
