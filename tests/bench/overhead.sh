#!/bin/bash
# What it costs to get stacks: hotmap beside the floor and its peers. docs/performance.md has the
# method. LOADS, RATES, TOOLS, ROUNDS and TARGET_SECONDS choose a part of it.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

LOADS=${LOADS:-deep compiler storm idle}
RATES=${RATES:-99 999 4999}
TOOLS=${TOOLS:-hotmap perf-g perf-dwarf perf-dwarf-lean bpftrace $(if command -v profile >/dev/null; then echo profile; fi)}
TARGET_SECONDS=${TARGET_SECONDS:-15}
WHOLE='^[^;]*;(_start|_dl_start_user|__libc_start|clone|__clone|__GI___clone|start_thread)'

# Each writes ./load, a program that does $1 units of one kind of work.
write_load() {
	{
		echo '#!/bin/bash'
		case $1 in
		deep | idle) echo "exec $WORKLOADS/deep $(($2 * 1000))" ;;
		compiler) echo "for ((i = 0; i < $2; i++)); do g++ -O2 -S -o /dev/null source.cc; done" ;;
		storm) echo "for ((i = 0; i < $2 * 20; i++)); do $WORKLOADS/deep 60; done" ;;
		none) ;;
		esac
	} >load
	chmod +x load
}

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

size_load() {
	local units=1
	[[ $1 == compiler ]] || units=10
	write_load "$1" $units
	rm -f trial
	"$MEASURE" trial ./load
	write_load "$1" "$(calc "1 + 1.05 * $units * $TARGET_SECONDS / $(cut -d ' ' -f 1 trial)" %d)"
}

# collapse OPTIONS: perf's frames come innermost first, after a line for the sample.
collapse() {
	# shellcheck disable=SC2016
	"$MEASURE" cost sh -c 'perf script $1 -i perf.data | awk "$0"' '
		/^[^\t]/ { comm = $1; stack = ""; next }
		NF { name = $2; sub(/\+0x[0-9a-f]+$/, "", name); stack = ";" name stack; next }
		{ counts[comm stack]++ }
		END { for (line in counts) print line, counts[line] }' "$1" >stacks
}

# Each tool appends its steps to ./cost, and leaves ./stacks and the size of what the kernel gave it.
run_tool() {
	local tool=$1 rate=$2 idle=$3 scope=() command=(./load)
	# The idle processes are in our cgroup, so that is the target.
	if ((idle)); then
		scope=(-G "$CGROUP")
		command=("${ENTER[@]}" ./load)
	fi
	case $tool in
	alone) "$MEASURE" cost ./load ;;
	floor) "$MEASURE" cost "$FLOOR" "$rate" ./load ;;
	hotmap)
		"$MEASURE" cost "$HOTMAP" record -e cpu-clock -F "$rate" "${scope[@]}" --stats stats \
			-- "${command[@]}" >stacks
		jq .transferred_bytes stats >bytes
		;;
	perf-g | perf-dwarf*)
		local graph=fp lean='--no-inline -F comm,ip,sym'
		[[ $tool != perf-dwarf ]] || lean=
		[[ $tool == perf-g ]] || graph=dwarf
		((!idle)) || scope=(-a -G "${CGROUP#"$(findmnt -nf -t cgroup2 -o TARGET)"}")
		"$MEASURE" cost perf record -q -N -e cpu-clock -F "$rate" --call-graph $graph \
			"${scope[@]}" -o perf.data -- "${command[@]}"
		collapse "$lean"
		stat -c %s perf.data >bytes
		rm perf.data
		;;
	bpftrace)
		printf '#!/bin/sh\necho $$ >%s/cgroup.procs\nexec ./load\n' "$CGROUP" >entered
		BPFTRACE_MAP_KEYS_MAX=65536 "$MEASURE" cost bpftrace -q -c '/bin/sh entered' \
			-e "profile:hz:$rate /cgroup == cgroupid(\"$CGROUP\")/ {
				@[comm, ustack, kstack] = count(); }" >/dev/null
		;;
	profile)
		"$MEASURE" cost ./load &
		until pgrep -P $! >pid; do :; done
		"$MEASURE" cost profile -f -F "$rate" -p "$(cat pid)" $((2 * TARGET_SECONDS)) >stacks
		wait $!
		;;
	esac
}

# Appends "CPU WALL MIB BYTES WHOLE_PERCENT" to the file of that load, rate and tool.
trial() {
	local load=$1 rate=$2 tool=$3
	rm -f cost stacks bytes
	touch stacks bytes
	run_tool "$tool" "$rate" "$([[ $load == idle ]] && echo 1 || echo 0)" 2>log || {
		cat log >&2
		return 1
	}
	echo "$(awk '{ cpu += $1; wall += $2; if ($3 > peak) peak = $3 } END { print cpu, wall, peak }' cost)" \
		"$(grep . bytes || echo -)" \
		"$(awk -v whole="$WHOLE" '/^[^;]*;[^;]*_\[k\]/ { next } { all += $NF } $0 ~ whole { sum += $NF }
			END { print all ? 100 * sum / all : "-" }' stacks)" >>"$load-$rate-$tool"
}

column_of() {
	cut -d ' ' -f "$2" "$1"
}

# The added CPU of each round, against that round's run alone.
added() {
	paste <(column_of "$1-$2-$3" 1) <(column_of "$1-0-alone" 1) | awk '{ print $1 - $2 }'
}

shown() {
	local value
	value=$(column_of "$1" "$2" | median)
	if grep -qx -- - <(column_of "$1" "$2"); then echo -; else calc "$value / $3" "$4"; fi
}

report() {
	local load=$1 rate=$2 tool alone floor middle least most
	alone=$(column_of "$load-0-alone" 1 | median)
	floor=$(added "$load" "$rate" floor | median)
	printf '\n%s, %s Hz: %.1f s of CPU alone, %s rounds\n\n' "$load" "$rate" "$alone" "$ROUNDS"
	echo '| Tool | Added CPU, s | Range | Against the floor | Over the floor, µs a sample | Peak MiB | MB to user space | Whole stacks |'
	echo '|---|--:|--:|--:|--:|--:|--:|--:|'
	for tool in floor $TOOLS; do
		[[ -f $load-$rate-$tool ]] || continue
		read -r middle least most < <(added "$load" "$rate" "$tool" | spread)
		printf '| %s | %.2f | %.2f to %.2f | %s | %.1f | %s | %s | %s |\n' "$tool" "$middle" "$least" "$most" \
			"$(calc "($floor > 0.02 * $alone ? sprintf(\"%.2f\", $middle / $floor) : \"-\")" %s)" \
			"$(calc "1e6 * ($middle - $floor) / $alone / $rate")" \
			"$(shown "$load-$rate-$tool" 3 1 %.0f)" "$(shown "$load-$rate-$tool" 4 1e6 %.2f)" \
			"$(shown "$load-$rate-$tool" 5 1 %.1f%%)"
		echo "$load,$rate,$tool,$middle,$least,$most" >>"$RESULTS/overhead.csv"
	done
	echo
}

check_ratio() {
	[[ -f $1-4999-hotmap && -f $1-4999-$2 ]] || return 0
	target "$1 at 4,999 Hz: our added CPU over that of $2" \
		"$(calc "$(added "$1" 4999 hotmap | median) / $(added "$1" 4999 "$2" | median)")" "$3"
}

run_load() {
	local load=$1 round rate tool i
	size_load "$load"
	for ((i = 0; i < 1000; i++)); do
		[[ $load != idle ]] || ("${ENTER[@]}" perl -e 'sleep 5 while 1' &)
	done
	for ((round = 0; round < ROUNDS; round++)); do
		trial "$load" 0 alone
		for rate in $RATES; do
			for tool in floor $TOOLS; do
				# libbpf-tools' profile follows one PID, not its children.
				[[ $tool == profile && $load != deep ]] || trial "$load" "$rate" "$tool"
			done
		done
	done
	empty_cgroup
	for rate in $RATES; do
		report "$load" "$rate"
	done
}

report_fixed_cost() {
	local round tool
	write_load none 0
	for ((round = 0; round < ROUNDS; round++)); do
		for tool in $TOOLS; do
			[[ $tool == profile ]] || trial none 999 "$tool"
		done
	done
	printf '\nThe fixed cost: a program that exits at once\n\n| Tool | CPU, s | Wall clock, s |\n|---|--:|--:|\n'
	for tool in $TOOLS; do
		[[ $tool == profile ]] ||
			echo "| $tool | $(shown "none-999-$tool" 1 1 %.2f) | $(shown "none-999-$tool" 2 1 %.2f) |"
	done
	echo
	[[ ! -f none-999-perf-g ]] || target "our wall-clock time over perf's" \
		"$(calc "$(shown none-999-hotmap 2 1 %f) / $(shown none-999-perf-g 2 1 %f)")" 1
}

echo load,rate,tool,added_seconds,least,most >"$RESULTS/overhead.csv"
report_fixed_cost
for load in $LOADS; do
	run_load "$load"
done
[[ $LOADS != *deep* ]] || gnuplot -c "$ROOT/tests/bench/tools/plot.gp" "$RESULTS"/overhead.{csv,svg}
check_ratio deep floor 1.5
check_ratio deep perf-dwarf 0.125
check_ratio compiler perf-dwarf 0.25
if [[ -f deep-4999-hotmap ]]; then
	target "deep at 4,999 Hz: our peak MiB" "$(shown deep-4999-hotmap 3 1 %f)" 64
	target "deep at 4,999 Hz: the percentage of cut stacks" "$(calc "100 - $(shown deep-4999-hotmap 5 1 %f)")" 1
fi
