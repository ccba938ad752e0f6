#!/usr/bin/env bats
# Waits on older kernels, under a CPU quota, and on the whole machine.

load guest
load ../e2e/waits

assert_known_shape() {
	assert_mixed_waits 1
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
	# The quota is a quarter. A stall of the host adds to the rest, as the thread's own count tells.
	assert_share quota.folded '^busy.*;compute;.*\[throttled\]$' '^busy' 68 100
	assert_time quota busy queued ';compute;.*\[throttled\]$' 3
}

@test "time lost to a CPU quota is apart from the run queue" {
	in_case waits assert_quota
}

assert_whole_machine() {
	assert_share all.folded '^idle;[^;]*libc[^;]*;[^;]*libc[^;]*;sleep_for_ever;.*\[sleeping\]$' '^idle;' 100 100
	assert_share all.folded '^oom_reaper;ret_from_fork.*;oom_reaper_\[k\].*;\[sleeping\]$' '^oom_reaper;' 100 100
}

@test "on the whole machine, sleeping threads and the kernel's own have their stacks" {
	in_case waits assert_whole_machine
}
