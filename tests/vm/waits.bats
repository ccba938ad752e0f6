#!/usr/bin/env bats
# Waits on older kernels, under a CPU quota, and on the whole machine.

load guest
load ../e2e/waits

# Running time is divided by samples, which an emulated timer takes too unevenly. So this judges the
# rest, which is exact. The kernel's CPU clock takes in some of a wake-up's delay, hence the range.
assert_waited_in() {
	local ours range

	ours=$(time_in mixed.folded mixed ";play;$1;.*;\[(runnable|sleeping|uninterruptible)\]")
	read -ra range < <(awk -v step="$1" '$1 == "mixed" { us[$2] = $3 / 1000 }
		END { printf "%d %d\n", us[step "-off-cpu"] - 0.02 * us["elapsed"], us[step] }' mixed.truth)
	assert_between "$ours" "${range[@]}"
	assert_between "${range[0]}" 100000 1e9
}

assert_known_shape() {
	for step in nap take_lock slow_request; do
		assert_waited_in "$step"
	done
	assert_time mixed mixed elapsed . 1
	assert_share mixed.folded ';take_lock;.*;\[woken by holder\];.*;hold_lock;' '^mixed.*;take_lock;.*\[sleeping\]' 90 100
	assert_share mixed.folded ';nap;.*;\[woken by interrupt\];' '^mixed.*;nap;.*\[sleeping\]' 90 100
}

@test "waits have their shares and their wakers" {
	in_case waits assert_known_shape
}

assert_quota() {
	# The thread may be throttled for 75 ms between its look at the clock and its change of name.
	assert_time quota busy elapsed . 3
	assert_time quota busy running '\[running\]$' 2
	assert_share quota.folded '^busy.*;compute;.*\[throttled\]$' '^busy' 68 78
}

@test "time lost to a CPU quota is apart from the run queue" {
	in_case waits assert_quota
}

assert_whole_machine() {
	assert_share all.folded '^idle;[^;]*libc[^;]*;[^;]*libc[^;]*;sleep_for_ever;.*\[sleeping\]$' '^idle;' 100 100
	assert_share all.folded '^kthreadd[^;]*;ret_from_fork.*;kthreadd_\[k\].*;\[sleeping\]$' '^kthreadd' 100 100
}

@test "on the whole machine, sleeping threads and the kernel's own have their stacks" {
	in_case waits assert_whole_machine
}
