#!/bin/bash
# The fixed cost of a run: `record -- true`. BASELINE=FILE is a build of 139d2f3, to run beside it.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

for ((round = 0; round < 5 * ROUNDS; round++)); do
	"$MEASURE" ours "$HOTMAP" record -- true >/dev/null 2>&1
	[[ -z ${BASELINE:-} ]] || "$MEASURE" baseline "$BASELINE" record -- true >/dev/null 2>&1
done

# middle FILE COLUMN
middle() {
	cut -d ' ' -f "$2" "$1" | median
}

printf '\nA run of a program that exits at once\n\n| Build | CPU, s | Wall clock, s | Peak MiB |\n|---|--:|--:|--:|\n'
for build in ours ${BASELINE:+baseline}; do
	printf '| %s | %.3f | %.3f | %.1f |\n' "$build" "$(middle "$build" 1)" "$(middle "$build" 2)" "$(middle "$build" 3)"
done
echo
[[ -z ${BASELINE:-} ]] || target "our CPU over the baseline's" "$(calc "$(middle ours 1) / $(middle baseline 1)")" 0.5
target "our peak MiB" "$(middle ours 3)" 24
