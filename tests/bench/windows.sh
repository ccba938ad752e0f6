#!/bin/bash
# The memory that merging an agent's windows takes, where all hold the same 2,000 stacks.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

"$HOTMAP" record -e page-faults -c 1 -o window.pb.gz -- "$WORKLOADS/many_stacks" 2000 2>messages
now=$(date +%s)

for count in 30 500 3000; do
	mkdir "$count"
	for ((i = 1; i <= count; i++)); do
		TZ=UTC printf -v name 'hotmap-%(%Y%m%dT%H%M%S)T.000Z-10000ms.pb.gz' $((now - 10 * i))
		ln window.pb.gz "$count/$name"
	done
	"$MEASURE" "$count.cost" "$HOTMAP" report "$count" -o out.folded 2>messages
	awk -v count="$count" '{ printf "%5d windows: %.1f s of CPU, %.0f MiB\n", count, $1, $3 }' "$count.cost"
done

for count in 500 3000; do
	target "memory for $count windows, as a multiple of that for 30" \
		"$(calc "$(cut -d ' ' -f 3 "$count.cost") / $(cut -d ' ' -f 3 30.cost)")" 2
done
