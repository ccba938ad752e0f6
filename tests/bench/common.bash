# shellcheck shell=bash
# shellcheck disable=SC2034 # the benchmarks use these variables
# What the benchmarks of overhead share. It leaves us in a scratch folder.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
HOTMAP=$ROOT/build/hotmap
WORKLOADS=$ROOT/build/workloads
MEASURE=$ROOT/build/bench/measure
FLOOR=$ROOT/build/bench/floor
RESULTS=$ROOT/build/bench
ROUNDS=${ROUNDS:-3}
export LC_ALL=C
unset DEBUGINFOD_URLS

((EUID == 0)) || {
	echo "The benchmarks need root." >&2
	exit 1
}

awk '$1 == "cpu" { exit $7 > $2 / 1000 }' /proc/stat ||
	echo "This kernel seems to keep interrupts out of a task's CPU time, so costs will read too low." >&2

SCRATCH=$(mktemp -d)
# Our own cgroup, for the tools that can only filter by one.
CGROUP=$(findmnt -nf -t cgroup2 -o TARGET)$(sed -n 's|^0::/*|/|p' /proc/self/cgroup)
CGROUP=$(mktemp -d "${CGROUP%/}/hotmap-bench-XXXXXX")
missed=0

empty_cgroup() {
	echo 1 >"$CGROUP/cgroup.kill"
	while grep -q 'populated 1' "$CGROUP/cgroup.events"; do sleep 0.05; done
}

finish() {
	local status=$?
	empty_cgroup
	find "$CGROUP" -depth -type d -delete
	rm -rf "$SCRATCH"
	exit $((status ? status : missed))
}
trap finish EXIT
cd "$SCRATCH" || exit

# A prefix that runs a command in that cgroup.
# shellcheck disable=SC2016
ENTER=(/bin/sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUP")

# The CPU that a target is pinned to: the last that we may use.
TARGET_CPU=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $NF }' /proc/self/status)

# ./source.cc, which keeps g++ -O2 busy for several seconds.
write_compiler_source() {
	cat >source.cc <<'END'
#include <map>
#include <regex>
#include <string>
std::map<std::string, int> count(const std::string &text, const std::string &pattern)
{
	std::map<std::string, int> counts;
	std::regex words(pattern);
	for (std::sregex_iterator at(text.begin(), text.end(), words), end; at != end; ++at)
		counts[at->str()]++;
	return counts;
}
END
}

progress() {
	printf '[%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*" >&2
}

# cgroup_seconds PATH: the CPU time that was used there, in or below our cgroup.
cgroup_seconds() {
	awk '$1 == "usage_usec" { printf "%f\n", $2 / 1e6 }' "$CGROUP/$1/cpu.stat"
}

calc() {
	awk "BEGIN { printf \"${2:-%.4f}\", $1 }"
}

# Of the numbers on standard input: "MEDIAN LEAST MOST".
spread() {
	sort -g | awk '{ value[NR] = $1 }
		END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2, value[1], value[NR] }'
}

median() {
	spread | cut -d ' ' -f 1
}

# Of the ratios of `memory_rates turns`: their median as a percentage, and the half-width of its 95%
# confidence interval.
slowdown_of_turns() {
	sort -g | awk '{ ratio[NR] = 100 * ($1 - 1) } END {
		low = int(NR / 2 - sqrt(NR)); if (low < 1) low = 1
		print (ratio[int((NR + 1) / 2)] + ratio[int(NR / 2) + 1]) / 2, (ratio[NR + 1 - low] - ratio[low]) / 2
	}'
}

# target TEXT VALUE LIMIT: reports whether VALUE is at most LIMIT.
target() {
	local verdict=met
	if [[ $(calc "($2 <= $3)" %d) == 0 ]]; then
		verdict=MISSED
		missed=1
	fi
	printf '%s: %s is %.3g, and may be %s\n' "$verdict" "$1" "$2" "$3"
}
