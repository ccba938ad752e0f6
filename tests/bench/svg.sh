#!/bin/bash
# Folded stacks to pictures: against flamegraph.pl, at ten times the size, and in the browser.
set -euo pipefail
cd "$(dirname "$0")/../.."

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
STACKS=${STACKS:-100000}
ROUNDS=${ROUNDS:-3}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
status=0

# measure NAME COMMAND...: adds a line of seconds and peak KiB to NAME's figures.
measure() {
	local name=$1 start=$EPOCHREALTIME
	shift
	/usr/bin/time -f %M -o "$work/peak" "$@" >"$work/$name.out" 2>"$work/errors" ||
		{ cat "$work/errors" >&2 && exit 1; }
	awk -v start="${start/,/.}" -v end="${EPOCHREALTIME/,/.}" '{ print end - start, $1 }' \
		"$work/peak" >>"$work/$name.figures"
}

# median NAME COLUMN
median() {
	cut -d ' ' -f "$2" "$work/$1.figures" | sort -g | sed -n "$(((ROUNDS + 1) / 2))p"
}

# judge TITLE VALUE UNIT OPERATOR TARGET, where VALUE is an expression for awk.
judge() {
	awk "BEGIN {
		value = $2
		printf \"%-46s %7.1f %-2s (target $4 $5) %s\n\", \"$1\", value, \"$3\",
			(value $4 $5) ? \"met\" : \"MISSED\"
		exit !(value $4 $5)
	}" || status=1
}

tests/web/random-stacks "$STACKS" >"$work/small.folded"
tests/web/random-stacks $((10 * STACKS)) >"$work/large.folded"
for ((round = 0; round < ROUNDS; round++)); do
	measure flamegraph.pl perl $FLAMEGRAPH "$work/small.folded"
	for format in svg html; do
		measure $format build/hotmap report -f $format "$work/small.folded"
		measure $format-x10 build/hotmap report -f $format "$work/large.folded"
	done
done

echo "$STACKS distinct stacks, and ten times as many; medians of $ROUNDS runs"
for name in flamegraph.pl svg svg-x10 html html-x10; do
	LC_ALL=C printf '%-14s %7.2f s %6d MiB peak %8d KiB written\n' $name "$(median $name 1)" \
		$(($(median $name 2) / 1024)) $(($(stat -c %s "$work/$name.out") / 1024))
done
judge "SVG, speed against flamegraph.pl" "$(median flamegraph.pl 1) / $(median svg 1)" x '>=' 10
judge "SVG of $((10 * STACKS)) stacks, peak memory" "$(median svg-x10 2) / 1024" MiB '<=' 256
for format in svg html; do
	judge "$format, time for ten times the stacks" \
		"$(median $format-x10 1) / $(median $format 1)" x '<=' 12
	judge "$format, memory for ten times the stacks" \
		"$(median $format-x10 2) / $(median $format 2)" x '<=' 12
done

mv "$work/html.out" "$work/page.html"
NODE_PATH=build/web/node_modules node tests/web/time_page.js "$work/page.html" >"$work/actions"
while read -r action milliseconds; do
	[[ $action == open ]] && limit=3000 || limit=1000
	judge "page of $STACKS stacks, $action" "$milliseconds" ms '<=' "$limit"
done <"$work/actions"
exit $status
