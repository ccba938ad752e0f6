#!/bin/bash
# How much a busy process outside the target is slowed, while the target is busy too.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

ROUNDS=$((5 * ROUNDS))
"${ENTER[@]}" "$WORKLOADS/deep" 1000000000 &
inside=$!
disown

for ((round = 0; round < ROUNDS; round++)); do
	outsider=("$WORKLOADS/deep" 15000)
	"$MEASURE" alone "${outsider[@]}"
	for rate in 99 4999; do
		"$HOTMAP" record -F $rate -p $inside -o /dev/null -- "$MEASURE" "p-$rate" "${outsider[@]}" 2>log
		"$HOTMAP" record -F $rate -G "$CGROUP" -o /dev/null -- "$MEASURE" "G-$rate" "${outsider[@]}" 2>log
	done
done

printf '\nA process outside the target, %s rounds\n\n| Target | Hz | Its CPU time against alone | Range |\n|---|--:|--:|--:|\n' $ROUNDS
worst=0
for run in p-99 G-99 p-4999 G-4999; do
	read -r middle least most < <(paste -d ' ' $run alone | awk '{ print $1 / $4 }' | spread)
	printf '| -%s | %s | %.3f | %.3f to %.3f |\n' "${run%-*}" "${run#*-}" "$middle" "$least" "$most"
	worst=$(calc "($middle > $worst ? $middle : $worst)")
done
echo
target "the worst of those" "$worst" 1.01
