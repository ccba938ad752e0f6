#!/usr/bin/env bats
# Each command on other architectures.

load ../guest
load ../kernel_types
load ../ports
load ../../e2e/data
load ../../e2e/waits

@test "a 3:1 split is 3:1, on the timer and on cycles" {
	in_case long/ports-newer for_each_event assert_split
}

@test "a PID and a cgroup are sampled without the process that shares their CPU" {
	in_case long/ports-newer for_each_event assert_only_target
}

@test "known sleeps add up" {
	in_case long/ports-newer assert_mixed_waits 5
}

@test "our kernel types fit 6.12 on arm64" {
	require_guest
	make -s -C "$ROOT" build/vm/6.12-arm64/kernel/complete
	assert_types_fit_image 6.12-arm64 aarch64
}

# in_folder FOLDER COMMAND...
in_folder() {
	(cd "$1" && "${@:2}")
}

@test "globals, stacks, files, and mappings that are reused, cut, moved or inherited get their names" {
	in_case long/ports-data in_folder pages assert_named_pages /tmp/mapped
}

@test "thread-local arrays are named, a program's and a library's" {
	in_case long/ports-data in_folder own assert_rows 'scratch [(]thread-local[)]' 300 260
	in_case long/ports-data in_folder library assert_rows 'scratch [(]thread-local[)]' 600
}

@test "--heap names small blocks from each function of the allocator" {
	in_case long/ports-data in_folder heap assert_blocks
}

# The least step between the pages of any process is the machine's page.
assert_page_size() {
	local bits=0 page

	"$HOTMAP" report "$1" --by page -o by-page.csv
	while read -r page; do
		((bits |= page))
	done < <(grep -o '^0x[0-9a-f]*' by-page.csv)
	assert_same $((bits & -bits)) "$(<page_bytes)"
}

@test "addresses are grouped by the guest's page, also on the host" {
	in_case long/ports-data assert_page_size pages.pb.gz
	in_case long/ports-data assert_page_size pages.data
}

assert_swapped() {
	assert_share code.folded ';run_one;run;spin_one' ';run_one;run;spin_' 100 100
	assert_share code.folded ';run_two;run;spin_two' ';run_two;run;spin_' 100 100
}

@test "a library that takes another's address has its own names at once" {
	in_case long/ports-code assert_swapped
}

@test "the kernel's frames have their names, above the caller's" {
	in_case long/ports-code assert_share code.folded \
		'libc.*;vfs_read_\[k\];read_zero_\[k\]' '^dd.*;read_zero_' 95 100
}

assert_32_bit() {
	local all

	all=$(samples code.folded '^endless-arm32')
	assert_between "$(jq '.stacks.incomplete["32-bit-code"]' code.stats.json)" $((all * 3 / 4)) "$all"
	assert_share asleep.folded '^endless-arm32[^;]*;\[truncated\];.*\[stopped\]$' '^endless-arm32' 100 100
}

@test "a 32-bit program's stacks count as cut, running or stopped" {
	only_guest=6.1-arm64 in_case long/ports-code assert_32_bit
}

assert_hits() {
	"$HOTMAP" report hits.pb.gz -e sched:sched_switch -o switches.folded
	assert_share switches.folded ';play;nap;.*;__schedule_\[k\]$' ';nap;' 100 100
	"$HOTMAP" report hits.pb.gz -e syscalls:sys_enter_write -o writes.folded
	assert_between "$(samples writes.folded '^dd;')" 300 300
}

@test "a tracepoint's stacks end where it stands" {
	in_case long/ports-code assert_hits
}

assert_sleepers() {
	assert_share asleep.folded '^idle;(clone|[^;]*libc[^;]*);[^;]*libc[^;]*;sleep_for_ever;.*\[sleeping\]$' '^idle;' 100 100
	assert_share asleep.folded '^kthreadd[^;]*;(ret_from_fork|start_kernel_thread).*;kthreadd_\[k\].*;\[sleeping\]' '^kthreadd' 90 100
	assert_share asleep.folded ';take_lock;.*;\[woken by holder\];.*;hold_lock;' ';take_lock;.*\[sleeping\]' 90 100
}

@test "threads that were asleep before have their stacks, and others their wakers" {
	in_case long/ports-code assert_sleepers
}

# The bounds are those of verifier.bats.
assert_headroom() {
	assert_same "$(awk '$2 <= 250000 && $3 <= 7 && $4 <= 448' limits)" "$(<limits)"
	grep -q '^on_any_sample' limits
}

@test "each BPF program leaves room under the verifier's limits" {
	in_case long/ports-code assert_headroom
}

assert_counts() {
	assert_same_answers stat "select sum(count) from shown where event like '%write'" "select 300"
	assert_between "$(query stat "select sum(count) from shown where event = 'cycles'")" 1e5 1e12
}

@test "stat counts" {
	in_case long/ports-commands assert_counts
}

@test "the agent's windows hold the split" {
	in_case long/ports-commands assert_split agent.folded
}

assert_diff() {
	grep -E -e '-[0-9]{2,3}[.][0-9].* leaf' diff.txt
	grep -E '[+][0-9]{2,3}[.][0-9].* compute' diff.txt
}

@test "diff tells two programs apart" {
	in_case long/ports-commands assert_diff
}

@test "top shows the busy function, and quits" {
	in_case long/ports-commands grep -qx 0 top.status
}
