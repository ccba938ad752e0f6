#!/bin/bash
# Duktape, a JavaScript engine, built by clang -O2 with and without a profile from the timer. The two
# take turns on other data than was sampled, and so does BOLT's rewrite of the plain build.
# docs/optimizing.md has the same steps.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=common.bash
. "$here/common.bash"

PAIRS=${PAIRS:-21}
DUKTAPE=/usr/share/duktape
SCRIPT=$here/optimizing/shop.js

# build NAME FLAG...
build() {
	clang -O2 -gline-tables-only -fdebug-info-for-profiling "${@:2}" -I "$DUKTAPE" \
		"$DUKTAPE/duktape.c" "$here/optimizing/main.c" -lm -Wl,--emit-relocs -o "$1"
}

# seconds PROGRAM SEED: its CPU time.
seconds() {
	rm -f cost
	"$MEASURE" cost taskset -c "$TARGET_CPU" "./$1" "$SCRIPT" "$2" >"$1.answer"
	cut -d ' ' -f 1 cost
}

progress "building, and sampling ten runs"
build plain
# shellcheck disable=SC2016 # for the inner shell
"$HOTMAP" record -e cpu-clock -F 4999 --binary plain -f llvm-profile -o duk.prof -o duk.fdata -- \
	sh -c 'for seed in $(seq 10); do ./plain "$0" "$seed"; done' "$SCRIPT" >/dev/null
build guided -fprofile-sample-use=duk.prof -Werror=backend-plugin
llvm-bolt-16 plain -o bolted -data duk.fdata -reorder-blocks=ext-tsp -reorder-functions=hfsort \
	-split-functions -update-debug-sections &>bolt.log

progress "timing $PAIRS pairs"
for ((pair = 0; pair < PAIRS; pair++)); do
	plain=$(seconds plain $((100 + pair)))
	for name in guided bolted; do
		calc "$(seconds $name $((100 + pair))) / $plain" '%f\n' >>$name.ratios
		cmp $name.answer plain.answer
	done
done
read -r change margin < <(slowdown_of_turns <bolted.ratios)
printf '\nAfter BOLT, Duktape takes %+.1f%% ± %.1f of CPU time\n' "$change" "$margin"
target "the count of BOLT's warnings" "$(grep -c WARNING bolt.log)" 0
read -r change margin < <(slowdown_of_turns <guided.ratios)
printf 'Built with the profile, Duktape takes %+.1f%% ± %.1f of CPU time\n' "$change" "$margin"
target "its time over the plain build's, at the top of that range," "$(calc "1 + ($change + $margin) / 100")" 0.98
