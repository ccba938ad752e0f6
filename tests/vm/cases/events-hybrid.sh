# shellcheck shell=bash
# guests: 6.12-intel
# stat on two kinds of core, and what an ordinary user gets.

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@" 9<"$(command -v hotmap)"
}

standin hybrid
hotmap doctor -o hybrid.json
# shellcheck disable=SC2016 # The inner shell expands it.
spin='i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done'
hotmap stat -e task-clock,cycles,cpu_atom/cycles/ -o command.json -- \
	hotmap stat -e task-clock,cycles --by cpu -o cpus.json -- \
	sh -c "taskset -c 0 sh -c '$spin'; taskset -c 1 sh -c '$spin'"

standin intel counters=2
hotmap stat --by process -e task-clock,cycles,instructions,branches,branch-misses \
	-o multiplexed.json -- sh -c "$spin; $spin"

echo 2 >/proc/sys/kernel/perf_event_paranoid
as_nobody stat -f json -e cycles,page-faults -- true >user.json
echo 3 >/proc/sys/kernel/perf_event_paranoid
as_nobody doctor -f json >paranoid.json
as_nobody stat -- true 2>paranoid.txt || echo "status $?" >>paranoid.txt
