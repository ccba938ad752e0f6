#!/usr/bin/env bats
# What a user sees of waits. tests/unit/output/test_waits.c has the exact figures of each view.

load helpers
load postgres

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_postgres
	stop_background
}

@test "PostgreSQL's wait for a row lock is the first row, and a commit ends it" {
	start_postgres
	# The holder's sleep must outweigh its wait for a CPU on a busy host.
	sed 's/sleep 10 ms/sleep 30 ms/' "$ROOT/docs/examples/checkout.sql" >checkout.sql
	"$HOTMAP" record -p "$SERVER" --children -e off-cpu --wakers -f table -o table -o run.pb.gz -- \
		"$POSTGRES/pgbench" -n -c 8 -t 25 -f checkout.sql
	cat table
	grep -A 1 -m 1 ' Where$' table | grep -E ' sleeping +LockAcquire.* → ProcSleep → '
	grep -A 3 -m 1 ' Where$' table | grep -E '% woken by postgres in .*CommitTransaction'

	# Of the eight clients one holds the lock, and the others wait.
	"$HOTMAP" report run.pb.gz -f json | jq -e '.rows[0] | .threads >= 7 and .waits >= 100'
	"$HOTMAP" report run.pb.gz --focus PostgresMain --state sleeping >clients
	assert_share clients ';ProcSleep;' '' 60 90
}

@test "--focus, --ignore and --state narrow a live run" {
	"$HOTMAP" record -e off-cpu --focus 'nap|take_lock' --ignore take_lock --state sleeping \
		--stats stats.json -o out -- "$WORKLOADS/waits" mixed 500
	assert_share out ';nap;.*\[sleeping\]$' '' 100 100
	assert_balanced stats.json
	jq -e '.lost.filtered > 0' stats.json
}

@test "the table gives a known sleep its count and its length" {
	"$HOTMAP" record --off-cpu -o out.json -- sh -c 'for i in 1 2 3 4 5; do sleep 0.1; done; sleep 0.6'
	jq -e '[.rows[] | select(.thread_group == "sleep" and .state == "sleeping")] | length == 1 and
		(.[0] | .waits == 6 and .threads == 6 and .total_ns >= 1.09e9 and
		.median_ns >= 0.09e9 and .median_ns < 0.5e9 and .longest_ns >= 0.55e9)' out.json
}

@test "diff names the wait that grew" {
	"$HOTMAP" record --off-cpu -o run.pb.gz -- "$WORKLOADS/waits" mixed 1000
	"$HOTMAP" report run.pb.gz -t mixed --ignore nap -o before.pb.gz
	"$HOTMAP" report run.pb.gz -t mixed -o after.pb.gz
	run -0 "$HOTMAP" diff before.pb.gz after.pb.gz
	assert_contains "$output" nap
	[[ $output != *'[sleeping]'* ]]
}

@test "beside samples, waits are left out of a flame graph unless they are asked for" {
	"$HOTMAP" record -e cpu-clock -e off-cpu -F 999 -o run.pb.gz -- "$WORKLOADS/waits" mixed 1500
	run -0 "$HOTMAP" report run.pb.gz -o samples.folded
	assert_contains "$output" '-e off-cpu'
	assert_share samples.folded '\[(sleeping|runnable)\]' '' 0 0
	"$HOTMAP" report run.pb.gz -e off-cpu -o waits.folded
	assert_between "$(samples waits.folded ';nap;')" 10000 500000
}

@test "--state without waits is refused" {
	run -2 "$HOTMAP" record --state sleeping -- true
	assert_contains "$output" '--state is for waits'
	run -2 "$HOTMAP" record --off-cpu --state running -- true
	assert_contains "$output" 'give -e wall'
	run -2 "$HOTMAP" report --state sleeping "$ROOT/tests/data/saved/version1-stacks.pb.gz"
	assert_contains "$output" '--state is for waits'
	run -2 "$HOTMAP" report --state asleep -
	assert_contains "$output" 'not one of running, runnable'
}
