#!/usr/bin/env bats
# `hotmap stat`, against perf and against a workload whose counts are known.

load helpers
load counts

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	KNOWN=$WORKLOADS/known_counts
}

teardown() {
	stop_background
	remove_own_cgroup
}

perf_count() {
	awk -F, -v event="$1" '$3 == event { printf "%.0f", $1 * ($2 == "msec" ? 1e6 : 1) }' perf.csv
}

# Leaves a workload waiting as $PID. The command in RELEASE lets it work, and ends when it is done.
hold_workload() {
	mkfifo go finished
	background "$KNOWN" "$1" go finished
	wait_until grep -q ^10000000 "/proc/$PID/maps"
	RELEASE=(sh -c ': >go; : <finished')
}

@test "stat agrees with perf within 1% on the same run of four threads, and BPF's sums nearly" {
	local events=task-clock,page-faults,minor-faults:u,context-switches event

	hold_workload 4
	perf stat -x, -o perf.csv -e "$events" -p "$PID" -- \
		"$HOTMAP" stat -o direct.json -e "$events" -p "$PID" -- \
		"$HOTMAP" stat -o summed.json -e "$events" -p "$PID" --by thread -- "${RELEASE[@]}"
	for event in ${events//,/ }; do
		assert_near "$(count direct.json "$event")" "$(perf_count "$event")" 1
	done
	for event in page-faults minor-faults:u; do
		assert_near "$(count summed.json "$event")" "$(perf_count "$event")" 1
	done
	# BPF also charges a task with the switches to it, and with the end of its exit.
	for event in task-clock context-switches; do
		assert_near "$(count summed.json "$event")" "$(perf_count "$event")" 5
	done
}

@test "stat follows a command and its descendants, as perf does" {
	local script="$KNOWN 1; $KNOWN 2; exit 7"

	perf stat -x, -o perf.csv -e page-faults -- sh -c "$script" || true
	run -7 "$HOTMAP" stat -o counts.json -e page-faults,mem:0x10000000:w -- sh -c "$script"
	assert_near "$(count counts.json page-faults)" "$(perf_count page-faults)" 1
	[[ $(count counts.json mem:0x10000000:w) == 1500 ]]
	[[ $(field counts.json page-faults scope) == 'command sh and its descendants, user and kernel' ]]
}

@test "stat --by gives each thread and process its own counts" {
	"$HOTMAP" stat --by process,thread -e faults:u,faults:k -o counts.json -o counts.txt -- \
		sh -c "$KNOWN 3; true"
	for number in 1 2 3; do
		assert_near "$(count counts.json faults:u ".thread | startswith(\"worker $number-\")")" \
			$((number * 2000)) 1
	done
	assert_near "$(count counts.json faults:k '.process | startswith("known_counts-")')" 3000 1
	assert_between "$(count counts.json faults:u '.process | startswith("sh-")')" 1 500
	grep -q '^faults:k: command sh and its descendants, kernel only$' counts.txt
	grep -A 1 '^Process  *Thread' counts.txt | grep -q 'worker 3-'
}

@test "stat -t counts one thread, and not those that it starts" {
	hold_workload 1
	"$HOTMAP" stat -e page-faults,cs -t "$PID" -o counts.json -- "${RELEASE[@]}"
	assert_between "$(count counts.json page-faults)" 0 100
	assert_between "$(count counts.json cs)" 1 50
}

@test "stat -G takes a subtree, with cgroups made later, and leaves a sibling out" {
	own_cgroup
	mkdir "$CGROUP/in" "$CGROUP/out"
	# shellcheck disable=SC2016 # The inner shell expands them.
	"$HOTMAP" stat -G "$CGROUP/in" --by cgroup -e faults:u -o counts.json -- sh -c '
		mkdir "$0/in/late"
		echo $$ >"$0/in/late/cgroup.procs" && "$1" 2
		echo $$ >"$0/out/cgroup.procs" && "$1" 3' "$CGROUP" "$KNOWN"
	assert_near "$(count counts.json faults:u '.cgroup | endswith("/in/late")')" 6000 5
	assert_near "$(count counts.json faults:u)" 6000 5
}

@test "in a PID namespace, all processes are those of the namespace, under its ids" {
	unshare --pid --fork --mount-proc \
		"$HOTMAP" stat -a --by process -e faults:u -o counts.json -- "$KNOWN" 2
	assert_near "$(count counts.json faults:u '.process == "known_counts-2"')" 6000 3
	[[ $(jq -c '[.counts[].process] | sort' counts.json) == '["hotmap-1","known_counts-2"]' ]]
}

@test "intervals add up to the whole, in CSV, JSON and numbered files" {
	"$HOTMAP" stat -i 0.02 --by thread -e faults:u -o counts.csv -o counts.json -o 'part-%n.txt' \
		-- "$KNOWN" 3
	[[ $(head -n 1 counts.csv) == time,thread,event,count,unit,counted_share,scope,* ]]
	[[ $(grep -c ^time, counts.csv) == 1 && -s part-3.txt ]]
	assert_near "$(count counts.json faults:u '.thread | startswith("worker")')" 12000 1
	[[ $(awk -F, 'NR > 1 { sum += $4 } END { print sum }' counts.csv) == \
		"$(count counts.json faults:u)" ]]
}

@test "memory stays constant over many intervals" {
	local early

	intervals_reach() { [[ -f counts.json ]] && (($(wc -l <counts.json) >= $1)); }
	background "$HOTMAP" stat -i 0.001 --by thread -p $$ -e task-clock,cs -o counts.json
	wait_until intervals_reach 100
	early=$(awk '/^RssAnon/ { print $2 }' "/proc/$PID/status")
	wait_until intervals_reach 1100
	assert_between "$(awk '/^RssAnon/ { print $2 }' "/proc/$PID/status")" 1 $((early + 64))
	kill -TERM "$PID"
	wait "$PID"
}

@test "one unsupported event does not stop the others" {
	run -0 --separate-stderr "$HOTMAP" stat -f csv -e 'uncore_none/event=1/,Page-Faults' \
		-- echo from the command
	[[ ${lines[0]} == event,count,unit,counted_share,scope,* ]]
	[[ ${lines[1]} == uncore_none/event=1/,,,,* && ${lines[2]} =~ ^Page-Faults,[1-9][0-9]*,,1.0000, ]]
	# shellcheck disable=SC2154 # run sets it.
	assert_contains "$stderr" 'Cannot count uncore_none/event=1/: '
	assert_contains "$stderr" 'from the command'
}

@test "a clock is not passed off as user time" {
	run -0 "$HOTMAP" stat -e task-clock:u -o counts.json -- true
	assert_contains "$output" 'whatever its modifiers'
	[[ $(field counts.json task-clock:u scope) == *'user and kernel' ]]
}

@test "stat refuses before the command starts" {
	run -2 "$HOTMAP" stat -e page-fuults -- touch started
	assert_contains "$output" "did you mean 'page-faults'"
	run -1 "$HOTMAP" stat -e uncore_none/event=1/ -- touch started
	run -2 "$HOTMAP" stat --by function -- touch started
	assert_contains "$output" 'only by process, thread, cgroup and cpu'
	run -2 "$HOTMAP" stat -f svg -- touch started
	run -1 "$HOTMAP" stat -o missing/counts.csv -- touch started
	run -1 "$HOTMAP" stat --event-list missing.json -- touch started
	run -127 "$HOTMAP" stat -o counts.csv -- ./no-such-command
	[[ ! -e started && ! -e counts.csv ]]
}

@test "-r gives the mean and the spread of a command's runs" {
	# One worker takes 3,000 faults, two take 8,000 and three 15,000.
	# shellcheck disable=SC2016
	"$HOTMAP" stat -r 3 -e page-faults -o runs.json -o runs.txt -- \
		sh -c 'ulimit -Sn >>turns; exec "$0" "$(wc -l <turns)"' "$KNOWN"
	[[ $(uniq turns) == "$(ulimit -Sn)" && $(field runs.json page-faults runs) == 3 ]]
	assert_near "$(count runs.json page-faults)" 8900 4
	assert_near "$(field runs.json page-faults spread)" 0.677 4
	assert_contains "$(<runs.txt)" 'mean of 3 runs'
	run -5 "$HOTMAP" stat -r 2 -e task-clock -- sh -c 'exit 5'
	assert_contains "$output" 'failed in 2 of 2 runs'
}

@test "a command's user and system time are those that the shell's clock sees" {
	"$HOTMAP" stat -e task-clock -o time.json -- bash -c \
		"TIMEFORMAT='%U %S'; time { $WORKLOADS/three_jobs 400 100; head -c 3G /dev/zero; } >/dev/null" \
		2>clock
	read -r user system <clock
	assert_near "$(jq .user_seconds time.json)" "$user" 10
	assert_between "$(jq --argjson system "$system" '.system_seconds - $system' time.json)" -0.02 0.05
}

@test "perf's -I works, and its -x names our spelling" {
	"$HOTMAP" stat -I 100 -e task-clock -o intervals.json -- sleep 0.5
	assert_between "$(wc -l <intervals.json)" 2 20
	run -2 "$HOTMAP" stat -x, -- true
	assert_contains "$output" '-f csv'
	run -2 "$HOTMAP" stat -r 2 -p 1
	assert_contains "$output" '-r repeats a command'
}
