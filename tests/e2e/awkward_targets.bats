#!/usr/bin/env bats
# Stacks and names of processes that strain the table of files and the loading of unwind tables.

load helpers

TO_MAIN='^awkward;_start;([^;]*;)+main;'

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	AWKWARD=$WORKLOADS/awkward
	LIBRARY=$WORKLOADS/awkward.so
}

teardown() {
	stop_background
	remove_own_cgroup
	[[ -z ${OTHER_FILE_SYSTEM:-} ]] || rm -r "$OTHER_FILE_SYSTEM"
}

# started COMMAND SHAPE MILLISECONDS [COUNT]: profiles it into the files "stacks" and "stats".
started() {
	"$HOTMAP" "$1" -F 999 -f folded -o stacks --stats stats -- "$AWKWARD" "${@:2}" "$LIBRARY" >/dev/null
	assert_balanced stats
}

# start COMMAND...: in the background, until it says that it is ready.
start() {
	rm -f said
	background "$@" >said
	wait_until test -s said
}

# attached COMMAND SHAPE COUNT
attached() {
	start "$AWKWARD" "$2" 60000 "$3" "$LIBRARY"
	"$HOTMAP" "$1" -F 999 -d 1.5 -p "$PID" -f folded -o stacks --stats stats
	assert_balanced stats
	stop_background
}

# assert_spins_under PATH PERCENT
assert_spins_under() {
	grep ';spin_briefly[; ]' stacks >spinning
	assert_between "$(samples spinning)" 100 100000
	assert_share spinning "$TO_MAIN$1;spin_briefly[; ]?" . "$2" 100
}

assert_whole() {
	jq -e '.stacks | 100 * .complete > 99 * (.complete + ([.incomplete[]] | add // 0))' stats ||
		fail "$(jq -c .stacks stats)"
}

@test "a table is loaded though its first frame lies beyond the copied stack, or on another one" {
	started record large-frame 4000
	assert_spins_under 'large_frame;spin' 95
	started record other-stack 4000
	assert_spins_under 'other_stack;.*;on_signal;spin' 95
}

@test "a process with 2,000 libraries is whole, started or attached to" {
	started record libraries 1500 2000
	assert_whole
	assert_spins_under 'libraries;visit;through_library' 99
	attached record libraries 2000
	assert_whole
	assert_spins_under 'libraries;visit;through_library' 99
}

@test "a process with 60,000 mappings is whole, started or attached to, also under mem" {
	for command in record mem; do
		started "$command" mappings 700 60000
		assert_whole
		assert_spins_under 'mappings;visit;through_library' 99
		attached "$command" mappings 60000
		assert_whole
		assert_spins_under 'mappings;visit;through_library' 99
	done
}

@test "another tracer's return probes, nested, do not cut the stack" {
	started record probed 700
	assert_spins_under 'probed;probed_outer;spin' 99
	assert_share stacks '\[unknown\]|\[uprobes\]' . 0 1
}

@test "a program's and a library's code keep their names and callers in anonymous memory" {
	started record moved 1000 1
	assert_share stacks "${TO_MAIN}moved;visit;through_library;spin_briefly" . 90 100
}

@test "other code in the place of a library's is not given the library's names" {
	started record replaced 500 1
	assert_share stacks ';\[unknown\]_\[j\];spin_briefly' ';spin_briefly' 95 100
	[[ $(samples stacks through_library) == 0 ]]
}

@test "a mapped file that is written to stays one file, and leaves room for the next program" {
	# shellcheck disable=SC2016 # for the inner shell
	"$HOTMAP" mem -F 1999 --memory 8M --by data -o objects.csv -o stacks.folded -- \
		sh -ec '"$0" written-file 1000; "$1" 300 spin' "$AWKWARD" "$WORKLOADS/stack_shapes" >/dev/null
	grep -q written.dat objects.csv
	assert_share stacks.folded '^stack_shapes;.*;main;spin' '^stack_shapes;' 90 100
}

@test "in one window, more libraries than the table of files holds leave room for the next program" {
	# shellcheck disable=SC2016 # for the inner shell
	"$HOTMAP" record -F 999 --memory 8M -o stacks -- sh -ec '"$0" libraries 1000 1500 "$1"; "$2" 300 spin' \
		"$AWKWARD" "$LIBRARY" "$WORKLOADS/stack_shapes" >/dev/null
	assert_share stacks '^stack_shapes;.*;spin' '^stack_shapes;' 90 100
}

# Starts, in a cgroup, a program that lies on a file system of its own, and a process to stall that.
start_program_to_stall() {
	OTHER_FILE_SYSTEM=$(mktemp -d -p /dev/shm)
	PROGRAM=$OTHER_FILE_SYSTEM/stalled
	cp "$AWKWARD" "$PROGRAM"
	own_cgroup
	start "$PROGRAM" large-frame 60000
	echo "$PID" >"$CGROUP/cgroup.procs"
	start "$WORKLOADS/stall_file" "$PROGRAM"
	STALLER=$PID
}

stall() {
	kill -USR1 "$STALLER"
	wait_until grep -q stalled said
}

start_profiler() {
	background "$HOTMAP" record -F 499 -G "$CGROUP" -o stacks --stats stats 2>notices
	PROFILER=$PID
}

assert_profile_has_the_rest() {
	kill -INT "$PROFILER"
	wait "$PROFILER"
	assert_contains "$(<notices)" "$PROGRAM does not answer"
	assert_balanced stats
	assert_share stacks '^awkward;_start;.*;spin' '^awkward;' 90 100
}

@test "a file whose opening never ends is named in a notice, and the run goes on" {
	start_program_to_stall
	stall
	start_profiler
	wait_until grep -q "does not answer" notices
	in_cgroup "$CGROUP" "$AWKWARD" other-stack 1000
	assert_profile_has_the_rest
	assert_contains "$(<stats)" file-system-hung
}

@test "a file that stops answering once it is open does not keep the profile from being written" {
	start_program_to_stall
	start_profiler
	wait_until holds_open "$PROFILER" "$PROGRAM"
	# An answer is trusted for a second, and the unwind table is read within it.
	in_cgroup "$CGROUP" "$AWKWARD" other-stack 1500
	stall
	assert_profile_has_the_rest
}

# holds_open PID FILE
holds_open() {
	[[ $(find "/proc/$1/fd" -lname "$2" 2>/dev/null) ]]
}

@test "with few descriptors and short intervals, mem has room to decode programs that come back" {
	local copy
	for copy in {1..50}; do
		cp "$AWKWARD" "copy$copy"
	done
	# shellcheck disable=SC2016 # for the inner shell
	run --separate-stderr prlimit --nofile=400 "$HOTMAP" mem -F 999 --memory 48M -i 0.1 -o windows.csv -- \
		sh -c 'for round in $(seq 9); do for copy in copy*; do ./$copy other-stack 6; done; done'
	((status == 0))
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *"samples taken"* && $stderr != *"no room to decode"* ]] || fail "$stderr"
}
