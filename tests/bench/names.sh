#!/bin/bash
# What naming costs, for a small C program and for clang, which maps libLLVM.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

RATE=999

# judge TITLE MOST_MIB COMMAND...: sets $naming_seconds. A second hotmap profiles the first, to find
# the CPU time that goes to names.
judge() {
	local title=$1 most_mib=$2 round
	shift 2
	rm -f cost naming
	for ((round = 0; round < ROUNDS; round++)); do
		"$HOTMAP" record -e cpu-clock -F $RATE -o own.folded -- \
			"$MEASURE" cost "$HOTMAP" record -F $RATE -o /dev/null -- "$@" 2>log ||
			{ cat log >&2 && return 1; }
		awk -v rate=$RATE '/;symbolizer_/ { sum += $NF } END { print sum / rate; exit !sum }' \
			own.folded >>naming
	done
	naming_seconds=$(median <naming)
	echo "$title: $naming_seconds s of CPU for names"
	target "$title: our peak MiB, with BPF maps" "$(cut -d ' ' -f 3 cost | median)" "$most_mib"
}

judge "a small C program" 64 "$ROOT/build/names/aliases-lazy" 1000
target "a small C program: CPU seconds for names" "$naming_seconds" 0.15

seq -f 'int f%g(int x) { while (x & 3) x = x * 7 / 5; return x; }' 1500 >many.c
judge clang 128 clang -O2 -c many.c
