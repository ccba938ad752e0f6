#!/bin/bash
# Decodes an Intel PT trace, and one ten times as long, beside `perf script` of its calls. Each repeats
# the single steps of a small program.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=common.bash
. "$here/common.bash"

TIMES=${TIMES:-500}

# decode NAME TIMES
decode() {
	"$WORKLOADS/branches/single_step" -r "$2" -o "$1.data" "$WORKLOADS/branches/known_flow_static" 20 >steps
	"$MEASURE" "$1.cost" "$HOTMAP" report "$1.data" -o "$1.folded" 2>log
	read -r seconds _ mib <"$1.cost"
	counted=$(awk '{ sum += $NF } END { print sum }' "$1.folded")
	printf '\n%.1f MB of trace, %d million instructions: %.2f s of CPU and %.1f MiB\n' \
		"$(calc "$(stat -c %s "$1.data") / 1e6")" $((counted / 1000000)) "$seconds" "$mib"
	target "the difference from the steps" "$(calc "sqrt(($counted - $2 * $(wc -l <steps)) ^ 2)")" 0
}

decode short "$TIMES"
short_mib=$mib
"$MEASURE" perf.cost perf script -i short.data --itrace=cr -F ip >/dev/null
printf 'perf script, for its calls and returns alone: %.2f s\n' "$(cut -d ' ' -f 1 perf.cost)"
decode long $((10 * TIMES))
target "the growth in MiB" "$(calc "$mib - $short_mib")" 2
