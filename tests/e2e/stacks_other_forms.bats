#!/usr/bin/env bats
# Stacks with addresses that no call pushed, of 32-bit processes, and of files without sections.

load helpers

TO_MAIN='^[^;]*;_start;([^;]*;)+main;'
CUT='^[^;]*;\[truncated\]'

setup() {
	require_root
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
}

# Each leaves the file "stacks".
record() {
	"$HOTMAP" record -U -F 4999 -o stacks --stats stats -- "$WORKLOADS/$1" "${@:2}"
	assert_balanced stats
}

# import CALL_GRAPH WORKLOAD ARGUMENT...
import() {
	perf record -q -N -m 16M --no-bpf-event --call-graph "$1" -e cpu-clock -c "${PERIOD_NS:-500000}" \
		-o perf.data -- "$WORKLOADS/$2" "${@:3}"
	"$HOTMAP" report -o stacks perf.data
}

# assert_path FUNCTION PATH: all samples in or below the function came by the path.
assert_path() {
	grep -E ";$1[; ]" stacks >below || true
	assert_share below "$2" . 99 100
}

assert_none() {
	! grep -E "$1" stacks || fail "no stack may match '$1'"
}

@test "a child of clone is its own root, and its start function is not taken for a caller" {
	for build in "" -static -musl -32; do
		record "planted_returns$build" 100 clone
		assert_none never_called
		assert_share stacks "$CUT" . 0 1
		assert_share stacks '^[^;]*;(_*clone|\[libc.so\])(;|$)' . 1 60
		assert_share stacks "${TO_MAIN}start_children;_*clone" . 5 95
	done
}

@test "a signal's trampoline is named, and leads on, whatever its unwind data says" {
	for build in "" -musl -32; do
		record "planted_returns$build" 60 signal
		assert_none never_called
		assert_path on_signal "${TO_MAIN}take_signal;.+;return_from_signal;on_signal"
	done
}

@test "a coroutine has its own root, and a switch mixes no two stacks" {
	for build in -static -32; do
		record "planted_returns$build" 100 coroutine
		assert_path coroutine_main '^[^;]*;(__start_context|_*makecontext|\[libc[^;]*);coroutine_main'
		assert_path run_coroutine "${TO_MAIN}run_coroutine"
		assert_share stacks "$CUT" . 0 10
	done
}

@test "perf's stack copies and call chains get no such frame either" {
	# perf's timer starts anew with each child, which lives for about 0.1 ms.
	PERIOD_NS=30000 import dwarf,1024 planted_returns 60 clone
	assert_none never_called
	assert_share stacks '^[^;]*;_*clone(;|$)' . 1 90
	import dwarf,16384 planted_returns 60 signal
	assert_path on_signal "${TO_MAIN}take_signal;.+;return_from_signal;on_signal"
	import fp planted_returns-frame_pointers 60 signal
	assert_none never_called
	assert_share stacks ';return_from_signal;' . 50 100
}

assert_32_bit_shapes() {
	assert_share stacks "$CUT" . 0 2
	assert_path compare "${TO_MAIN}sort_numbers;.+;compare"
	assert_path on_signal "${TO_MAIN}take_signal;.+;__kernel_(rt_)?sigreturn;on_signal"
	assert_path realigned "${TO_MAIN}allocate_on_stack;variable_frame;realigned"
	assert_share stacks "${TO_MAIN}read_zeros;[^;]*read;__kernel_vsyscall" ';read_zeros' 50 100
	assert_share stacks ';thread_main;spin;leaf' . 5 30
}

@test "a 32-bit program has whole, named stacks" {
	for build in -32 -32_static; do
		record "stack_shapes$build" 40 qsort signal alloca kernel thread 100
		assert_32_bit_shapes
		awk '/;recurse;spin;leaf/ && gsub(/;recurse/, "") != 100 { exit 1 }' stacks
		assert_path recurse "$TO_MAIN(recurse;)+spin"
	done
	record stack_shapes-32 100 plt
	assert_path 'pthread_getconcurrency@plt' "${TO_MAIN}call_library;pthread_getconcurrency@plt"
}

@test "so it has from perf's copies of its stack" {
	import dwarf,16384 stack_shapes-32 60 qsort signal alloca kernel thread
	assert_32_bit_shapes
}

@test "a program without section headers has whole stacks, and the names that it exports" {
	for build in gnu sysv; do
		record "no_sections-$build" 60 qsort signal assembly
		assert_path plain_assembly "${TO_MAIN}[^;]*;plain_assembly"
		assert_path qsort_r "${TO_MAIN}[^;]*;([^;]*;)?qsort_r"
		assert_share stacks "$CUT;opaque_assembly" "$CUT" 90 100
	done
}
