#!/bin/bash
# What naming costs, for a small C program and for clang, which maps libLLVM; and naming later.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

RATE=999

# seconds_in REGEX COMMAND...: a second hotmap profiles the first, to find its CPU time in such frames.
seconds_in() {
	"$HOTMAP" record -e cpu-clock -F $RATE -o own.folded -- "${@:2}" 2>log || { cat log >&2 && return 1; }
	awk -v rate=$RATE -v part="$1" '$0 ~ part { sum += $NF } END { print sum / rate; exit !sum }' own.folded
}

# judge TITLE MOST_MIB COMMAND...: sets $naming_seconds.
judge() {
	local title=$1 most_mib=$2 round
	shift 2
	rm -f cost naming
	for ((round = 0; round < ROUNDS; round++)); do
		seconds_in ';symbolizer_' "$MEASURE" cost "$HOTMAP" record -F $RATE -o /dev/null -- "$@" >>naming
	done
	naming_seconds=$(median <naming)
	echo "$title: $naming_seconds s of CPU for names"
	target "$title: our peak MiB, with BPF maps" "$(cut -d ' ' -f 3 cost | median)" "$most_mib"
}

judge "a small C program" 64 "$ROOT/build/names/aliases-lazy" 1000
target "a small C program: CPU seconds for names" "$naming_seconds" 0.15

seq -f 'int f%g(int x) { while (x & 3) x = x * 7 / 5; return x; }' 1500 >many.c
judge clang 128 clang -O2 -c many.c

# A copy that runs, and has the same build ID, but whose .dynsym has lost its type.
hide_symbols() {
	local copy=hidden/${1##*/} table index
	install -D "$1" "$copy"
	table=$(readelf -h "$copy" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$copy" | sed -nE 's/^ *\[ *([0-9]+)\] \.dynsym .*/\1/p')
	printf '\1' | dd of="$copy" bs=1 seek=$((table + 64 * index + 4)) conv=notrunc status=none
}

debug_files=()
for library in $(ldd "$(command -v clang)" | awk '/libLLVM|libclang/ { print $3 }'); do
	hide_symbols "$library"
	debug_files+=(--debug-file "$library")
done
LD_LIBRARY_PATH=$PWD/hidden "$HOTMAP" record -F $RATE -o unnamed.pb.gz -- clang -O2 -c many.c 2>log
"$HOTMAP" report unnamed.pb.gz -o unnamed.folded 2>log
for ((round = 0; round < ROUNDS; round++)); do
	live=$(seconds_in ';symbolizer_' "$HOTMAP" record -F $RATE -o /dev/null -- clang -O2 -c many.c)
	later=$(seconds_in ';later_names_' "$HOTMAP" report unnamed.pb.gz "${debug_files[@]}" -o named.folded)
	calc "$later / $live" '%f\n' >>ratios
done
if grep -q 'llvm::' unnamed.folded || ! grep -q 'clang::ParseAST;.*;llvm::' named.folded; then
	echo "clang's profile had names too early, or did not get them" >&2
	exit 1
fi
target "clang: CPU time for naming later, over that for naming live" "$(median <ratios)" 1
