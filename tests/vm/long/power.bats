#!/usr/bin/env bats
# More programs on POWER, and its limits.

load ../guest

assert_whole() {
	assert_share "$1" ';main;two_callers;(three_parts|one_part);leaf' ';two_callers;.*leaf' 99 100
	assert_share "$1" '\[truncated\].*;leaf' ';leaf' 0 1
}

@test "the stacks of clang's code and of a static program are whole" {
	in_case long/power-programs assert_whole clang.folded
	in_case long/power-programs assert_whole static.folded
}

@test "a goroutine's stack is whole" {
	in_case long/power-programs assert_share go.folded ';runtime.goexit;.*;main.compute;main.leaf$' \
		';main.leaf$' 95 100
}

assert_native_python() {
	assert_contains "$(<python.err)" 'are not read on ppc64le'
	assert_share python.folded '_\[j\]' '' 0 0
	assert_share python.folded ';__libc_start_main;.*;_PyEval_EvalFrameDefault' ';_PyEval_EvalFrameDefault' 99 100
}

@test "Python's stacks are whole but native, and a notice says so" {
	in_case long/power-programs assert_native_python
}

assert_no_timer() {
	assert_between "$(<timer.status)" 1 2
	assert_contains "$(<timer.err)" 'the timer source cannot'
	assert_same "$(grep -ci 'timer source' doctor.txt)" 0
}

@test "the timer source is refused, and not offered" {
	in_case long/power-programs assert_no_timer
}
