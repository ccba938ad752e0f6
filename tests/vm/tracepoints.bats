#!/usr/bin/env bats
# Tracepoints on older kernels, and those of the scheduler.

load guest

assert_tracepoints() {
	assert_share switches.folded ';play;nap;.*;__schedule_\[k\]$' ';nap;' 100 100
	assert_between "$(samples writes.folded '^dd;')" 300 300
	assert_share wakers.folded '^holder;.*;hold_lock;.*;try_to_wake_up_\[k\]$' '^holder;.*futex_wake' 100 100
}

@test "a tracepoint's stacks end where it stands" {
	in_case tracepoints assert_tracepoints
}
