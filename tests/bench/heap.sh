#!/bin/bash
# What naming data costs the target: --heap for each block, and the default hooks for each mapping
# and for any other system call. Each figure is the CPU time of a loop under hotmap less that of the
# loop alone, as the median of rounds that run the two in turn.
set -euo pipefail
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# compare WHAT LOOP COUNT OPTION...
compare() {
	local loop=("$ROOT/build/workloads/data_loop" "$2" "$3") round alone watched
	for ((round = 0; round < ROUNDS; round++)); do
		"${loop[@]}" >>"$2.alone"
		"$HOTMAP" mem --source timer --by data -o /dev/null "${@:4}" -- "${loop[@]}" \
			>>"$2.watched" 2>log
	done
	alone=$(median <"$2.alone")
	watched=$(median <"$2.watched")
	printf '%-32s %8.0f ns alone %8.0f ns added %8.2f times\n' "$1" "$alone" \
		"$(calc "$watched - $alone")" "$(calc "$watched / $alone")"
	rm "$2.alone" "$2.watched"
}

compare "malloc and free, with --heap" malloc 100000 --heap
compare "malloc and free, without" malloc 10000000
compare "mmap and munmap of 1 MiB" mmap 50000
compare "another system call" getppid 1000000
