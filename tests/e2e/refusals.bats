#!/usr/bin/env bats
# What cannot work gets one message, with the cause and the cure, before the command starts.

load helpers

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_background
}

# refused STATUS PHRASE COMMAND...
refused() {
	run --separate-stderr "${@:3}" -- touch started
	[[ $status == "$1" ]] || fail "status $status for ${*:3}: ${stderr:-}"
	assert_contains "$stderr" "$2"
	[[ $stderr != *$'\n'* && -z $output ]] || fail "more than one message: $stderr$output"
	[[ ! -e started ]] || fail "the command ran"
}

@test "no privilege" {
	refused 1 "run as root" setpriv --bounding-set -all --inh-caps -all "$HOTMAP" record
	refused 1 "user namespace" unshare --user --map-root-user "$HOTMAP" mem
}

@test "no BTF" {
	refused 1 CONFIG_DEBUG_INFO_BTF unshare --mount \
		sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' - "$HOTMAP" record
}

@test "another namespace's /proc" {
	refused 1 "mount -t proc" unshare --pid --fork "$HOTMAP" record
}

@test "no such process, thread, cgroup, CPU or event" {
	refused 1 "no such process" "$HOTMAP" record -p 4194305
	refused 1 "no such thread" "$HOTMAP" mem -t 4194305
	refused 1 "no such cgroup" "$HOTMAP" record -G no/such/cgroup
	refused 1 "no such cgroup" "$HOTMAP" record -G /etc
	refused 1 "no CPU 8000" "$HOTMAP" record -C 8000
	run "$HOTMAP" record -e cpu-clokc -- touch started
	[[ $status != 0 && ! -e started ]]
	assert_contains "$output" cpu-clock
}

@test "a thread given as a process" {
	background "$WORKLOADS/threads" never 0 0
	wait_until sh -c "[ \$(ls /proc/$PID/task | wc -l) = 2 ]"
	local tid
	tid=$(find "/proc/$PID/task" -mindepth 1 -maxdepth 1 ! -name "$PID" -printf %f)
	refused 1 "use -t $tid" "$HOTMAP" record -p "$tid"
}

@test "bad numbers and names" {
	local value
	for value in 0 -5 abc 1.5 99x '' 99999999999999999999; do
		refused 2 "-F: '$value'" "$HOTMAP" record -F "$value"
	done
	for value in 0 -1 nan inf 1e400 5parsecs; do
		refused 2 "-d: '$value'" "$HOTMAP" record -d "$value"
	done
	refused 2 "-p: 'x'" "$HOTMAP" record -p 1,x
	refused 2 "0,2-5" "$HOTMAP" record -C 3-1
	refused 2 "give one" "$HOTMAP" record -F 99 -c 1000
	refused 2 "give neither" "$HOTMAP" record -U -K
	refused 2 "64M" "$HOTMAP" record --memory lots
	refused 2 "give at least" "$HOTMAP" record --memory 1K
	refused 2 "cacheline, page" "$HOTMAP" mem --by colour
	refused 2 "L1, LFB" "$HOTMAP" mem --level L9
	refused 2 "load, store" "$HOTMAP" mem --op jump
}

@test "an output that cannot be written" {
	refused 1 "cannot write missing/out.folded" "$HOTMAP" record -o missing/out.folded
	refused 1 "Is a directory" "$HOTMAP" record -o .
	refused 1 "cannot write missing/stats" "$HOTMAP" record --stats missing/stats
}

@test "a refused run leaves an earlier output as it was" {
	echo earlier >out.folded
	refused 1 "no such process" "$HOTMAP" record -o out.folded -p 4194305
	[[ $(cat out.folded) == earlier && $(ls -A) != *hotmap* ]]
}

@test "wrong usage exits with 2" {
	run -2 "$HOTMAP"
	run -2 "$HOTMAP" recrod
	run -2 "$HOTMAP" record --no-such-option
	run -0 "$HOTMAP" --version
}
