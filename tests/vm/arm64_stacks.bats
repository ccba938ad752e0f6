#!/usr/bin/env bats
# Stacks and names on arm64: live in the guest, and from its perf.data on the host.

load guest
load arm64_stacks

debians_programs_are_whole() {
	local event stacks=$BATS_TEST_TMPDIR/stacks

	for event in cpu-clock cycles; do
		"$HOTMAP" report debian.pb.gz -e $event -o "$stacks.folded"
		assert_between "$(samples "$stacks.folded" '^xz;')" 200 100000
		assert_between "$(samples "$stacks.folded" '^perl;')" 200 100000
		assert_share "$stacks.folded" '^xz;\[truncated]' '^xz;' 0 1
		assert_share "$stacks.folded" '^perl;\[truncated]' '^perl;' 0 1
		assert_share "$stacks.folded" '^xz;[^;]*;__libc_start_main;.*;lzma_code;' '^xz;' 30 100
		assert_share "$stacks.folded" "${TO_MAIN}perl_run;Perl_runops_standard;" '^perl;' 30 100
	done
}

@test "arm64: Debian's xz and perl have 99% whole stacks, on the timer and on cycles" {
	in_case arm64-stacks debians_programs_are_whole
}

shapes_are_whole() {
	assert_share shapes.folded "$CUT" . 0 2
	assert_path shapes.folded compare "${TO_MAIN}sort_numbers;qsort_r;.*;compare"
	assert_path shapes.folded pthread_getconcurrency "${TO_MAIN}call_library;pthread_getconcurrency"
	assert_path shapes.folded on_signal "${TO_MAIN}take_signal;raise;.*;__kernel_rt_sigreturn;on_signal"
	assert_path shapes.folded realigned "${TO_MAIN}allocate_on_stack;variable_frame;realigned"
	assert_path shapes.folded large_frame "${TO_MAIN}large_frames;large_frame"
	assert_path shapes.folded thread_main '^[^;]*;[^;]*;[^;]*;thread_main'
	assert_path shapes.folded recurse "${TO_MAIN}$(printf 'recurse;%.0s' {1..39})recurse"
	assert_path shapes.folded never_returns "${TO_MAIN}ends_in_call;never_returns"
	assert_path shapes.folded 'read_clock;.*__kernel_clock_gettime' \
		"${TO_MAIN}read_clock;(time_is_left;)?clock_gettime;__kernel_clock_gettime"
	assert_path shapes.folded 'vfs_read_\[k]' '(;read_zeros;_*read|aarch64.so.1]);.*;vfs_read_\[k]'
}

@test "arm64: signed return addresses lead through leaves, the vDSO, signals and large frames" {
	in_case arm64-stacks shapes_are_whole
}

bare_code_is_followed() {
	assert_path bare.folded compare "${TO_MAIN}sort_numbers;qsort_r;.*;compare"
	assert_path bare.folded large_frame "${TO_MAIN}large_frames;large_frame"
	assert_path bare.folded spin "${TO_MAIN}call_through_jit;[^;]*_\\[j];[^;]*_\\[j];spin"
}

@test "arm64: code without unwind data is followed, and JIT code is left by its frame pointer" {
	in_case arm64-stacks bare_code_is_followed
}

nothing_is_invented() {
	assert_share planted.folded never_called . 0 0
	assert_path planted.folded on_signal "${TO_MAIN}take_signal;.+;return_from_signal;on_signal"
	assert_share planted.folded "(^[^;]*;|${TO_MAIN}start_children;)_*clone(;|\$)" ';_*clone(;|$)' 95 100
	assert_share planted.folded "$CUT;(swapcontext|setcontext)" "$CUT" 80 100
	assert_share planted.folded 'run_coroutine.*coroutine_main|coroutine_main.*run_coroutine' . 0 0
}

@test "arm64: clone, a signal's trampoline and coroutines give no frame that was not called" {
	in_case arm64-stacks nothing_is_invented
}

# Keeps the stacks that end in the leaf function below two_callers or compare, from main on.
from_main_to_leaf() {
	awk '/;(two_callers|compare);(.*;)?leaf [0-9]+$/ {
		count = $NF
		sub(/ [0-9]+$/, "")
		sub(/^.*;main;/, "")
		sub(/^sort_numbers;.*;compare/, "sort_numbers;compare")
		sum[$0] += count
	} END { for (stack in sum) print stack, sum[stack] }'
}

# is_as_perf_has_it CALL_GRAPH
is_as_perf_has_it() {
	local stacks=$BATS_TEST_TMPDIR/stacks.folded

	HOME=$PWD "$HOTMAP" report "$1.data" -o "$stacks"
	assert_same "$(from_main_to_leaf <"$stacks")" "$(awk -v RS= -F'\n' '{
		for (i = NF; i > 1; i--) {
			split($i, words, " ")
			printf ";%s", words[2]
		}
		print " 1"
	}' "$1.txt" | from_main_to_leaf)"
	assert_path "$stacks" three_parts "${TO_MAIN}two_callers;three_parts"
	assert_share "$stacks" ';(three_parts|one_part);leaf' ';two_callers;(.*;)?leaf' 100 100
}

@test "arm64: the host unwinds perf's stack copies as perf does there" {
	in_case arm64-stacks is_as_perf_has_it dwarf
}

signed_copies_are_unwound() {
	local stacks=$BATS_TEST_TMPDIR/stacks.folded

	HOME=$PWD "$HOTMAP" report signed.data -o "$stacks"
	assert_share "$stacks" "$CUT" . 0 3
	assert_path "$stacks" three_parts "${TO_MAIN}two_callers;three_parts"
	assert_path "$stacks" on_signal "${TO_MAIN}take_signal;raise;.*;__kernel_rt_sigreturn;on_signal"
}

@test "arm64: it strips their return addresses, and has the vDSO from perf's cache" {
	in_case arm64-stacks signed_copies_are_unwound
}

@test "arm64: the host puts a leaf's caller into perf's chains, from the link register" {
	in_case arm64-stacks is_as_perf_has_it fp
}
