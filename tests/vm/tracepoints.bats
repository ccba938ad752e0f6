#!/usr/bin/env bats
# Tracepoints on older kernels, and those of the scheduler.

load guest

assert_tracepoints() {
	"$HOTMAP" report own.pb.gz -e sched:sched_switch -o switches.folded
	assert_share switches.folded ';play;nap;.*;__schedule_\[k\]$' ';nap;' 100 100
	"$HOTMAP" report own.pb.gz -e syscalls:sys_enter_write -o writes.folded
	assert_between "$(samples writes.folded '^dd;')" 300 300
	"$HOTMAP" report all.pb.gz -e sched:sched_waking -o wakers.folded
	assert_share wakers.folded ';try_to_wake_up_\[k\]$' '' 95 100
	assert_balanced all.stats.json
}

@test "a tracepoint's stacks end where it stands" {
	in_case tracepoints assert_tracepoints
}

# The bounds are those of verifier.bats.
assert_headroom() {
	cat limits
	[[ $(awk '$1 == "on_tracepoint" && $2 <= 250000 && $3 <= 7 && $4 <= 448' limits) ]]
}

@test "the program at tracepoints leaves room under the verifier's limits" {
	in_case tracepoints assert_headroom
}
