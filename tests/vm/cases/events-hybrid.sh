# shellcheck shell=bash
# guests: 6.12-intel
# stat on two kinds of core, and what an ordinary user gets.

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@" 9<"$(command -v hotmap)"
}

on_both=(sh -c 'taskset -c 0 known_counts 1; taskset -c 1 known_counts 1')

standin hybrid counters=2
hotmap doctor -o hybrid.json
hotmap stat -e task-clock,cycles,cpu_atom/cycles/ -o command.json -- "${on_both[@]}"
hotmap stat -e task-clock,cycles,instructions,branches,branch-misses --by cpu -o cpus.json -- \
	"${on_both[@]}"

echo 2 >/proc/sys/kernel/perf_event_paranoid
as_nobody stat -f json -e cycles,page-faults -- true >user.json
echo 3 >/proc/sys/kernel/perf_event_paranoid
as_nobody doctor -f json >paranoid.json
as_nobody stat -- true 2>paranoid.txt || echo "status $?" >>paranoid.txt
