#!/bin/bash
# A perf.data of MEGABYTES to folded stacks, beside lean `perf script`. The file repeats the samples of
# a short recording of g++ and of a deep program with frame pointers. GRAPHS chooses its call graphs.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=common.bash
. "$here/common.bash"

MEGABYTES=${MEGABYTES:-1000}
GRAPHS=${GRAPHS:-fp dwarf}

cc -O2 -fno-omit-frame-pointer -o deep "$ROOT/tests/workloads/deep.c"
write_compiler_source

samples_in() {
	awk '{ sum += $NF } END { print sum }' "$1"
}

for graph in $GRAPHS; do
	rm -f ./*.cost
	perf record -q -B -N -e cpu-clock -F "$([[ $graph == fp ]] && echo 4999 || echo 999)" \
		--call-graph "$graph" -o small.data -- sh -c './deep 20000 && g++ -fsyntax-only source.cc'
	"$here/tools/repeat-samples" $((MEGABYTES * 1000000)) <small.data >perf.data
	"$MEASURE" hotmap.cost "$HOTMAP" report perf.data -o stacks 2>log
	"$MEASURE" script.cost perf script --no-inline -F comm,ip,sym -i perf.data | grep -c '^$' >count
	read -r seconds _ mib <hotmap.cost
	read -r perf_seconds _ perf_mib <script.cost
	printf '\n--call-graph %s, %d MB: hotmap takes %.2f s of CPU and %.0f MiB; lean perf script, before any fold, %.2f s and %.0f MiB\n' \
		"$graph" $(($(stat -c %s perf.data) / 1000000)) "$seconds" "$mib" "$perf_seconds" "$perf_mib"
	target "$graph: the difference in samples, of $(<count)," "$(calc "sqrt(($(samples_in stacks) - $(<count)) ^ 2)")" 0
	target "$graph: our CPU time over that of lean perf script" "$(calc "$seconds / $perf_seconds")" 0.2
	target "$graph: our peak MiB" "$mib" 256
done
