#!/bin/bash
# A long run whose stacks seldom repeat: g++ for TARGET_SECONDS of CPU at 4,999 Hz, with the default
# --memory. No stack may be lost, in the profile or in its outputs.
set -euo pipefail
# shellcheck source=common.bash
. "$(dirname "$0")/common.bash"

TARGET_SECONDS=${TARGET_SECONDS:-60}

write_compiler_source
# shellcheck disable=SC2016
"$MEASURE" cost "$HOTMAP" record -e cpu-clock -F 4999 --stats stats -o stacks -o stacks.svg -- "${ENTER[@]}" bash -c '
	while :; do g++ -O2 -S -o /dev/null source.cc; done &
	until awk -v most="$1" "/^usage_usec/ { exit \$2 < most * 1e6 }" "$0/cpu.stat"; do sleep 0.5; done' \
	"$CGROUP" "$TARGET_SECONDS" 2>log
empty_cgroup

taken=$(jq .taken stats)
printf '\ng++ for %s s at 4,999 Hz: %d samples, %d distinct folded stacks, %.0f MiB at the peak\n' \
	"$TARGET_SECONDS" "$taken" "$(wc -l <stacks)" "$(cut -d ' ' -f 3 cost)"
target 'the number of samples that lost their stack' \
	"$(jq '[.degraded[], .lost[]] | add // 0' stats)" 0
target 'the number of outputs that were cut to fit' "$(grep -c 'would not fit' log)" 0
