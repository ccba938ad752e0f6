#!/usr/bin/env bats
# Tracepoints as events. dd with bs=1 makes one write for each byte.

load helpers

WRITE=syscalls:sys_enter_write
DD=(dd if=/dev/zero of=/dev/null bs=1 count=3000 status=none)

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

@test "record counts the stack of each hit, of the target alone" {
	background sh -c 'while :; do echo; sleep 0.001; done >/dev/null'
	"$HOTMAP" record -e $WRITE --stats stats.json -o out -- "${DD[@]}"
	assert_between "$(samples out)" 3000 3000
	assert_share out '^dd;.*__libc_start_main.*write(;.*_\[k\])?$' '' 100 100
	assert_share out 'perf_trace_|bpf_prog' '' 0 0
	assert_balanced stats.json
}

@test "-c takes every so many hits, and each event has its own" {
	"$HOTMAP" record -e $WRITE,sched:sched_process_exit/period=1/ -c 100 -o out.json -- \
		taskset -c "$(grep -oP '^Cpus_allowed_list:\s*\K\d+' /proc/self/status)" "${DD[@]}"
	jq -e --arg write $WRITE '[.rows[] | select(.event == $write)] |
		(map(.samples) | add) == 30 and (map(.weight) | add) == 3000' out.json
	jq -e '[.rows[] | select((.event | startswith("sched")) and .samples > 0)] |
		length == 1 and .[0].samples == 1 and (.[0].function | startswith("do_exit"))' out.json
}

@test "stat counts hits, also where tracefs is not mounted" {
	unshare -m sh -c 'umount -q /sys/kernel/tracing; exec "$@"' - \
		"$HOTMAP" stat -e $WRITE -o out.csv -- "${DD[@]}"
	grep "^$WRITE,3000," out.csv
}

@test "list finds tracepoints, and a wrong name gets the nearest" {
	"$HOTMAP" list sys_enter_write -f csv | grep "^$WRITE,tracepoint,"
	run -2 "$HOTMAP" record -e sched:sched_swich -- true
	assert_contains "$output" sched:sched_switch
	run -2 "$HOTMAP" record -e $WRITE:u -- true
	assert_contains "$output" 'takes no modifiers'
	run -2 "$HOTMAP" mem -e $WRITE -- true
	assert_contains "$output" 'says nothing about memory'
}
