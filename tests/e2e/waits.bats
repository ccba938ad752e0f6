#!/usr/bin/env bats
# The times and stacks of off-cpu and wall, against a workload of known shape and the kernel's own sums.

load helpers
load waits

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	WAITS=$WORKLOADS/waits
}

teardown() {
	stop_background
	remove_own_cgroup
}

# record OPTION...: into run.folded and stats, with the command's own report in run.truth.
record() {
	local before
	before=$(stolen_ns)
	"$HOTMAP" record -f folded -o run.folded --stats stats "$@" >run.truth
	echo "machine stolen $(($(stolen_ns) - before))" >>run.truth
	assert_balanced stats
}

stolen_ns() {
	echo $(($(awk '$1 == "cpu" { print $9 }' /proc/stat) * 1000000000 / $(getconf CLK_TCK)))
}

# start SHAPE MILLISECONDS [COUNT]
start() {
	rm -f run.said
	background "$WAITS" "$@" >run.said
	wait_until test -s run.said
}

watched_us() {
	jq '[.time_ns[]] | add / 1000 | floor' stats
}

@test "sleeps, lock waits, pipe reads, fsync and work each get their share, and add up" {
	record -e wall -F 999 -- "$WAITS" mixed 3000
	assert_adds_up run mixed
	assert_adds_up run holder
	for step in nap take_lock slow_request save_file compute; do
		assert_time run mixed "$step" ";play;$step;" 2
	done
	assert_share run.folded ';nap;.*nanosleep.*;\[sleeping\]$' ';nap;.*\[sleeping\]' 99 100
	assert_share run.folded ';take_lock;.*futex.*;\[sleeping\]$' ';take_lock;.*\[sleeping\]' 99 100
	assert_share run.folded 'truncated|bpf_|__traceiter' . 0 1
	assert_between "$(samples run.folded)" $(($(watched_us) * 999 / 1000)) $(($(watched_us) * 1001 / 1000))
}

@test "off-cpu shows no running time, and accounts for it" {
	record --off-cpu -- "$WAITS" mixed 1000
	[[ $(samples run.folded '\[running\]') == 0 ]]
	assert_between "$(jq '.time_ns.running / 1000' stats)" \
		"$(awk '$2 == "running" { sum += $3 } END { print 0.9 * sum / 1000 }' run.truth)" 1100000
	assert_between "$(($(watched_us) - $(samples run.folded)))" \
		"$(jq '.time_ns.running / 1000 - 500' stats)" "$(jq '.time_ns.running / 1000 + 500' stats)"
}

@test "with more threads than CPUs, the time on the run queue is the kernel's" {
	local cpu
	cpu=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $NF }' /proc/self/status)
	record -e wall -- taskset -c "$cpu" "$WAITS" busy 2000 4
	# On a crowded CPU, a thread can be preempted in its exit, and not run again before the end.
	for thread in busy{1..4}; do
		assert_adds_up run "$thread"
		assert_share run.folded "^$thread.*;play;compute;.*\[runnable\]" "^$thread" 70 100
	done
}

@test "a rare long wait keeps its own caller among short ones at the same address and depth" {
	record -e wall -F 999 -- "$WAITS" twins 2000
	assert_time run twins slow_request ';slow_request;' 2
	assert_between "$(jq .reused_stack_ns stats)" 1000000 1e12
	record -e wall -F 999 -- "$WAITS" twins 2000 1 200
	assert_time run twins slow_request ';slow_request;' 2
}

@test "threads that are killed as the run ends keep their time" {
	local round target
	for round in 1 2 3 4 5; do
		start idle 60000 20
		target=$PID
		background "$HOTMAP" record -e off-cpu -p "$target" -i 1h -o "run$round.folded"
		wait_until grep -q poll "/proc/$PID/wchan"
		sleep 0.2
		kill -INT "$PID"
		kill -TERM "$target"
		wait "$PID"
		assert_between "$(samples "run$round.folded" ';sleep_for_ever;')" 4000000 1e9
	done
}

@test "threads that sleep through the whole run have their stacks, and all of each interval" {
	start idle 60000 3
	"$HOTMAP" record -e off-cpu -p "$PID" -i 0.25 -d 1 -o part-%n.pb.gz
	for part in part-*.pb.gz; do
		"$HOTMAP" report -f folded "$part" >run.folded
		assert_share run.folded '^idle[^;]*;.*start_thread;sleep_for_ever;[^;]*pause;.*\[sleeping\]$' . 59 61
	done
	"$HOTMAP" report -f folded part-*.pb.gz >run.folded
	assert_between "$(samples run.folded ';main;.*nanosleep.*\[sleeping\]$')" 1000000 3000000
}

@test "a stopped process is stopped for as long as it was" {
	start busy 60000
	local target=$PID before after
	kill -STOP "$target"
	wait_until grep -q '^State:.T' "/proc/$target/status"
	# shellcheck disable=SC2016 # for the inner shell
	record -e wall -p "$target" -- bash -c 'kill -CONT "$0"; sleep 0.3; echo "$EPOCHREALTIME"; kill -STOP "$0"
		sleep 1; kill -CONT "$0"; echo "$EPOCHREALTIME"; sleep 0.2' "$target"
	{ read -r before && read -r after; } < <(tr -d ., <run.truth)
	# It was stopped from the start of the run too, until the shell had started.
	assert_between "$(time_in run.folded busy ';compute;.*\[stopped\]$')" \
		$(((after - before) * 95 / 100)) $(($(time_in run.folded busy) - 450000))
}

@test "10,000 sleeping threads have whole stacks inside the default memory" {
	start idle 120000 10000
	record -e off-cpu -p "$PID" -d 0.5
	assert_share run.folded 'start_thread;sleep_for_ever;.*\[sleeping\]$' . 99 100
	jq -e '.degraded == {}' stats
}

@test "a full table loses stacks, and no time" {
	start idle 60000 3000
	record -e off-cpu -p "$PID" -d 1 --memory 1M
	jq -e '.degraded != {}' stats
	assert_share run.folded '\[sleeping\]$' . 100 100
	assert_between "$(samples run.folded)" 3002000000 9000000000
	assert_between "$(samples run.folded)" $(($(watched_us) - 5000)) $(($(watched_us) + 5000))
}

@test "a process is watched from when it enters the cgroup until it leaves" {
	own_cgroup
	mkdir "$CGROUP"/{in,out}
	start idle 60000 2
	# shellcheck disable=SC2016 # for the inner shell
	record -e off-cpu -G "$CGROUP/in" -- bash -c 'sleep 0.5; echo "$EPOCHREALTIME"; echo "$0" >"$1/in/cgroup.procs"
		sleep 1; echo "$0" >"$1/out/cgroup.procs"; echo "$EPOCHREALTIME"; sleep 1' "$PID" "$CGROUP"
	local before after
	{ read -r before && read -r after; } < <(tr -d ., <run.truth)
	assert_between "$(($(time_in run.folded idle ';sleep_for_ever;') / 2))" 700000 $((after - before + 300000))
}

@test "--wakers names the thread that held the lock, with its stack, and the timer's interrupt" {
	record -e off-cpu --wakers -- "$WAITS" mixed 1500
	assert_share run.folded ';take_lock;.*;\[sleeping\];\[woken by holder\];.*;play;hold_lock;.*futex_wake' \
		'^mixed.*;take_lock;.*\[sleeping\]' 95 100
	assert_share run.folded ';nap;.*;\[sleeping\];\[woken by interrupt\];[^;]*(sysvec|interrupt)[^;]*;.*hrtimer_wakeup' \
		'^mixed.*;nap;.*\[sleeping\]' 90 100
}

@test "what cannot go with waits is refused with the cure" {
	run -2 "$HOTMAP" record -e off-cpu -C 0 -- true
	assert_contains "$output" "-p, -t or -G"
	run -2 "$HOTMAP" record -e off-cpu,wall -- true
	run -2 "$HOTMAP" record --wakers -- true
	assert_contains "$output" "-e off-cpu"
	run "$HOTMAP" mem -e wall -- true
	assert_contains "$output" "hotmap record"
}
