#!/usr/bin/env bats
# shellcheck disable=SC2154 # `run` sets $stderr
# Pipelines, signals to a whole job, closed streams, and the files that -o meets.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo 'app;main 3' >one.folded
}

teardown() {
	stop_background
}

# As in a terminal: a shell ignores SIGINT in the jobs that it puts in the background.
FOREGROUND=(env --default-signal=INT)

# Starts `report -` on a pipe that descriptor 4 writes to, and waits until it reads.
start_reader() {
	mkfifo pipe
	# shellcheck disable=SC2016
	background sh -c 'exec "$@" <pipe 2>log' - "${FOREGROUND[@]}" "$HOTMAP" report - -o out.folded
	READER=$PID
	exec 4>pipe
	wait_until grep -q pipe_read "/proc/$READER/wchan"
}

@test "one Ctrl-C on 'record | report -' gives the profile" {
	require_root
	start_reader
	background "${FOREGROUND[@]}" "$HOTMAP" record -e page-faults -c 1 -- "${FOREGROUND[@]}" \
		sh -c "'$WORKLOADS/touch_pages' 100; echo \$\$ >target; exec sleep 60" >&4
	exec 4>&-
	wait_until test -s target
	kill -INT "$READER" "$PID" "$(<target)"
	wait "$READER"
	[[ $(samples out.folded ';touch$') == 100 ]]
}

@test "a reader outlives a hangup until its pipe ends" {
	start_reader
	kill -HUP "$READER"
	cat one.folded >&4
	exec 4>&-
	wait "$READER"
	cmp out.folded one.folded
}

@test "a second Ctrl-C ends a reader whose pipe does not, and leaves no file" {
	start_reader
	kill -INT "$READER"
	wait_until grep -q 'Ctrl-C again quits' log
	kill -INT "$READER"
	local status=0
	wait "$READER" || status=$?
	[[ $status == 130 && ! -e out.folded ]]
}

@test "a recorder whose reader has gone names the cure, and still writes its files" {
	require_root
	mkfifo pipe
	# shellcheck disable=SC2094 # it leaves descriptor 4 a pipe with no reader
	exec 5<>pipe 4>pipe 5<&-
	local status=0
	"$HOTMAP" record -e page-faults -c 1 -o - -o kept.folded -- "$WORKLOADS/touch_pages" 100 \
		>&4 2>log || status=$?
	[[ $status == 1 && $(samples kept.folded ';touch$') == 100 ]]
	grep 'its reader has ended' log
}

@test "a pager that quits early costs no file, and gets no message" {
	seq -f 'app;f%g 1' 50000 | LC_ALL=C sort >big.folded
	run -141 bash -c 'set -o pipefail; "$@" | head -n 1' - \
		env --default-signal=PIPE "$HOTMAP" report big.folded -o - -o out.folded
	[[ $output == 'app;f1 1' ]]
	cmp out.folded big.folded
}

@test "a reader says that it waits for the terminal, and one Ctrl-D ends that" {
	timeout 30 script -qec "$(printf %q "$HOTMAP") report - -o out.folded" log <one.folded
	grep 'Ctrl-D ends the input' log
	cmp out.folded one.folded
}

@test "a closed standard stream lends its number to no file" {
	"$HOTMAP" report one.folded -o out.folded 2>&-
	cmp out.folded one.folded
	"$HOTMAP" report one.folded -o out.folded <&- >&- 2>&-
	cmp out.folded one.folded
	run -1 bash -c '"$@" >&-' - "$HOTMAP" report one.folded -o new.folded -o -
	assert_contains "$output" "it is closed"
	run -1 bash -c '"$@" <&-' - "$HOTMAP" report - -o new.folded
	assert_contains "$output" "cannot read it"
}

@test "a full standard output is a failure, whatever the command" {
	local command
	for command in 'report one.folded' 'diff one.folded one.folded' list --help --version 'report --help'; do
		# shellcheck disable=SC2086
		run -1 bash -c '"$@" >/dev/full' - "$HOTMAP" $command
		assert_contains "$output" "No space left"
	done
}

@test "-o writes through links to a file that is not there yet" {
	mkdir links runs
	ln -s ../runs/today.folded links/latest
	ln -s links/latest latest.folded
	"$HOTMAP" report one.folded -o latest.folded
	[[ -L latest.folded && -L links/latest ]]
	cmp runs/today.folded one.folded
}

@test "-o makes no file where another user's link in a shared folder points" {
	require_root
	ln -s planted out.folded
	chown -h 65534 out.folded
	run -1 "$HOTMAP" report one.folded -o out.folded
	assert_contains "$output" "Permission denied"
	[[ -L out.folded && ! -e planted ]]
}

@test "a file that root writes again keeps its owner, group and mode" {
	require_root
	install -o 65534 -g 65533 -m 640 /dev/null out.folded
	"$HOTMAP" report one.folded -o out.folded
	[[ $(stat -c '%u %g %a' out.folded) == '65534 65533 640' ]]
	cmp out.folded one.folded
}
