#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # run sets $stderr; the recorded shells expand their own variables
# --children, and the hint that it is missing.

load helpers
load postgres

HINT='add --children'

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	local name
	for name in present future orphan other; do
		cp "$WORKLOADS/split" $name
	done
}

teardown() {
	touch go
	stop_postgres
	stop_background
}

# A parent that only waits. Once `go` is there, 0.3 s are spent in a grandchild that is older than
# that, in a new child, and in one whose parent has exited.
start_family() {
	background sh -c 'await() { while [ ! -e $1 ]; do sleep 0.02; done; }
		( (touch ready; await go; exec ./present 0.3); true ) &
		await go; ./future 0.3; ( (./orphan 0.3; touch orphan.done) & ); wait; await orphan.done
		touch done; await end'
	wait_until test -e ready
}
RELEASE=(sh -c 'touch go; while [ ! -e done ]; do sleep 0.02; done')

@test "--children takes present and future descendants, and no others" {
	background ./other 30
	start_family
	run -0 "$HOTMAP" record -p "$PID" --children -e cpu-clock -F 999 -o out -- "${RELEASE[@]}"
	[[ $output != *"$HINT"* ]]
	for name in present future orphan; do
		assert_between "$(samples out "^$name;")" 200 400
	done
	assert_between "$(samples out '^other')" 0 0
}

@test "stat counts the descendants too" {
	start_family
	"$HOTMAP" stat -p "$PID" --children -e task-clock -o out.csv -- "${RELEASE[@]}"
	assert_between "$(awk -F, '$1 == "task-clock" { print $2 }' out.csv)" 800000000 2000000000
}

@test "a parent that only waits gets one hint, and a busy one none" {
	background sh -c 'echo $$ >parent; while [ ! -e go ]; do ./future 0.2; done'
	run -0 "$HOTMAP" record -p "$PID" -- sh -c \
		'spent() { cut -d " " -f 16 /proc/$0/stat; }; end=$(($(spent) + 60))
		while [ "$(spent)" -lt $end ]; do sleep 0.05; done' "$PID"
	assert_between "$(grep -c -- "$HINT" <<<"$output")" 1 1
	touch go

	background ./other 30
	run -0 "$HOTMAP" record -p "$PID" -d 0.7
	[[ $output != *"$HINT"* ]]
}

@test "--children needs -p" {
	run -2 "$HOTMAP" record --children -- true
	assert_contains "$output" '--children goes with -p'
}

@test "PostgreSQL is profiled through its postmaster, and each row is one function" {
	start_postgres
	# Not the kernel: an exiting backend takes faults in start-up code that no table describes.
	"$HOTMAP" record -p "$SERVER" --children -e cpu-clock:u -F 1999 -o run.pb.gz -- "$POSTGRES/pgbench" -c 2 -t 1500
	"$HOTMAP" report run.pb.gz --offsets >out
	assert_share out '^postgres;' '' 100 100
	assert_share out ';PostmasterMain;.*;PostgresMain;' '' 70 100
	assert_between "$(samples out ';\[postgres\]')" 0 0
	"$HOTMAP" report run.pb.gz -f table >rows
	run -1 grep -F '[postgres]' rows

	# Each is a function to binutils too.
	grep -oP '\[postgres\+0x\K[0-9a-f]+' out | sort -u >ours
	readelf -wNf "$POSTGRES/postgres" | grep -oP ' FDE .* pc=0*\K[0-9a-f]+' | sort -u >theirs
	assert_between "$(wc -l <ours)" 50 5000
	[[ -z $(comm -23 ours theirs) ]]
}
