#!/usr/bin/env bats
# Each kind of target shows its own tasks and no others. Runs of the whole machine are in tests/vm.

load helpers

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	cp "$WORKLOADS/split" wanted
	cp "$WORKLOADS/split" other
}

teardown() {
	stop_background
	remove_own_cgroup
}

thread_named() {
	grep -lx "$2" /proc/"$1"/task/*/comm | cut -d/ -f5 | grep .
}

# Beside a target, the command marks the start of sampling, and ends it once the target is done.
release_and_wait() {
	echo "touch go; tail -s 0.05 --pid $1 -f /dev/null"
}

@test "-p shows threads born before and after attaching, at low and high rates" {
	local rate
	background ./other 30
	for rate in 199 999; do
		rm -f go
		background "$WORKLOADS/threads" go 1 0.4
		wait_until thread_named "$PID" early
		"$HOTMAP" record -p "$PID" -e cpu-clock -F "$rate" -- sh -c "$(release_and_wait "$PID")" >out
		assert_between "$(samples out '^early;')" $((rate * 25 / 100)) $((rate * 55 / 100))
		assert_between "$(samples out '^late;')" $((rate * 25 / 100)) $((rate * 55 / 100))
		assert_share out '^(early|late|threads)(;|$)' '' 100 100
	done
}

@test "-p ends with its processes, and leaves their children out" {
	background sh -c 'while [ ! -e go ]; do sleep 0.02; done; ./other 0.3; exec ./wanted 0.3'
	local target=$PID
	background "$HOTMAP" record -p "$target" -F 999 -i 0.1 -o out
	wait_until test -e out
	touch go
	wait "$PID"
	assert_between "$(samples out '^wanted;')" 200 400
	[[ $(samples out '^other') == 0 ]]
}

@test "-t shows one thread, and --by thread its id" {
	background "$WORKLOADS/threads" go 1 0.3
	wait_until thread_named "$PID" early
	local tid
	tid=$(thread_named "$PID" early)
	"$HOTMAP" record -t "$tid" -F 999 --by thread -- sh -c "$(release_and_wait "$PID")" >out
	assert_share out "^early-$tid(;|$)" '' 100 100
	assert_between "$(samples out)" 200 400
}

@test "-G takes a whole subtree, later children too, and no sibling" {
	own_cgroup
	mkdir "$CGROUP/parent" "$CGROUP/sibling"
	in_cgroup "$CGROUP/sibling" ./other 1 3>&- &
	export -f in_cgroup
	local below_root=${CGROUP#"$(findmnt -nf -t cgroup2 -o TARGET)"}
	"$HOTMAP" record -G "$below_root/parent" -e cpu-clock -F 999 --by cgroup -- bash -c "
		mkdir -p $CGROUP/parent/child/grandchild
		in_cgroup $CGROUP/parent/child/grandchild ./wanted 0.4
		rmdir $CGROUP/parent/child/grandchild" >out
	wait
	assert_share out "^$below_root/parent/child/grandchild;wanted;" '' 95 100
	assert_between "$(samples out)" 300 500
}

@test "a cgroup that is named twice, or below another, counts once" {
	own_cgroup
	mkdir "$CGROUP/child"
	export -f in_cgroup
	"$HOTMAP" record -G "$CGROUP/child" -G "$CGROUP" -G "$CGROUP/" -e page-faults -c 1 \
		-- bash -c "in_cgroup $CGROUP/child $WORKLOADS/touch_pages 500" >out
	[[ $(samples out ';touch$') == 500 ]]
}

@test "targets of different kinds intersect" {
	local cpus
	read -ra cpus < <(taskset -cp $$ | grep -oE '[0-9]+' | sed -n '2p;$p' | xargs)
	[[ ${cpus[0]} != "${cpus[1]}" ]] || skip "needs two CPUs"
	background taskset -c "${cpus[0]}" ./wanted 30
	local wanted=$PID
	background taskset -c "${cpus[1]}" ./other 30
	"$HOTMAP" record -p "$wanted,$PID" -C "${cpus[0]}" -F 999 -- "$WORKLOADS/await_cpu" "$wanted" 0.5 >out
	assert_share out '^wanted' '' 100 100
}

@test "in a PID namespace, ids are its own and -a means what is visible in it" {
	background ./other 30
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --pid --fork --mount-proc bash -c '
		unshare --pid --fork ./wanted 30 &
		until pid=$(pgrep -x wanted); do sleep 0.01; done
		echo "$pid" >pid
		"$0" record -p "$pid" -F 199 --by process -- "$1" "$pid" 0.5 >one
		"$0" record -a -F 999 --by process -- "$1" "$pid" 0.5 >all' "$HOTMAP" "$WORKLOADS/await_cpu"
	assert_share one "^wanted-$(cat pid);_start;.*;main" '' 95 100
	assert_share all "^wanted-$(cat pid);" '' 50 100
	[[ $(samples all '^other') == 0 ]]
}

@test "a command is followed into its descendants, orphans too, and nowhere else" {
	background ./other 30
	"$HOTMAP" record -F 999 -- sh -c '(setsid sh -c "./wanted 0.3; touch done" &)
		while [ ! -e done ]; do sleep 0.05; done' >out
	assert_between "$(samples out '^wanted;')" 200 400
	[[ $(samples out '^other') == 0 ]]
}
