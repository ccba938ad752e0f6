#!/usr/bin/env bats
# Stacks on POWER, live and through perf.data.

load guest
load kernel_types

MAIN='^[^;]*;__libc_start_main;[^;]*;main'
THREAD='^[^;]*;clone'

assert_xz() {
	assert_between "$(samples xz.folded '^xz;')" 300 1e6
	assert_share xz.folded '^xz;__libc_start_main;' '' 99 100
	assert_share xz.folded ';lzma_code;' '' 50 100
	assert_balanced xz.stats.json
}

@test "over 99% of the stacks of Debian's xz are whole" {
	in_case power-stacks assert_xz
}

# assert_shapes FOLDED: each stack that ends in a shape has all of that one's frames.
assert_shapes() {
	local leaf=';leaf(;.*_\[k\])?$' libc='(;\[libc.so.6\])+'

	assert_share "$1" "$MAIN;call_library;pthread_getconcurrency(@plt)?$" ';pthread_getconcurrency(@plt)?$' 95 100
	assert_share "$1" "($MAIN|$THREAD)(;.*)?;clock_gettime;__kernel_clock_gettime" ';__kernel_clock_gettime' 95 100
	assert_share "$1" "$MAIN;take_signal;raise$libc;__kernel_sigtramp_rt64;on_signal;spin$leaf" \
		";on_signal;.*leaf" 95 100
	assert_share "$1" "$MAIN;allocate_on_stack;variable_frame;realigned;use$leaf" ';realigned;.*leaf' 95 100
	assert_share "$1" "$THREAD$libc;thread_main;spin$leaf" ';thread_main;.*leaf' 95 100
	assert_share "$1" "$MAIN;recurse;recurse;recurse;recurse;recurse;spin$leaf" ';recurse;.*leaf' 95 100
	assert_share "$1" "$MAIN;read_zeros;read;system_call[a-z_]*_common_\[k\];system_call_exception_\[k\];ksys_read_\[k\];vfs_read_\[k\];read_zero_\[k\](;|$)" \
		';read_zero_' 95 100
	assert_share "$1" '\[unknown\]' '' 0 2
}

@test "stacks are whole through leaves, stubs, the vDSO, signals, threads and the kernel" {
	in_case power-stacks assert_shapes shapes.folded
}

# Of these, one makes its frame without saving its return address, one calls, and one is a leaf.
assert_random() {
	local callers=';ksys_read_\[k\];vfs_read_\[k\];get_random_bytes_user_\[k\]'

	assert_share random.folded "$callers;_copy_to_iter_\[k\]$" '^cat;.*;_copy_to_iter_\[k\]$' 90 100
	assert_share random.folded "$callers;chacha_block_generic_\[k\]$" '^cat;.*;chacha_block_generic_\[k\]$' 90 100
	assert_share random.folded "$callers;chacha_block_generic_\[k\];chacha_permute_\[k\]$" \
		'^cat;.*;chacha_permute_\[k\]$' 90 100
}

@test "the kernel's stacks have no frame from a stale link register or slot" {
	in_case power-stacks assert_random
}

# read_recording NAME, with the files that perf kept.
read_recording() {
	HOME=$PWD "$HOTMAP" report "$1.data" --kallsyms .debug/*kernel.kallsyms*/*/kallsyms -o "$1.folded"
	assert_between "$(samples "$1.folded")" "$(<"$1.count")" "$(<"$1.count")"
}

assert_dwarf_recording() {
	read_recording dwarf
	assert_shapes dwarf.folded
}

@test "the host unwinds and names perf's copied stacks" {
	in_case power-stacks assert_dwarf_recording
}

assert_chain_recording() {
	read_recording fp
	assert_share fp.folded ';main;allocate_on_stack;variable_frame;realigned;use;leaf$' ';realigned;.*leaf$' 95 100
	# It has made calls, so its link register points back into it.
	assert_share fp.folded ';main;call_library$' ';call_library$' 95 100
	assert_share fp.folded ';main;read_zeros;read;system_call[a-z_]*_common_\[k\];system_call_exception_\[k\];ksys.*;read_zero_' \
		';read_zero_' 95 100
}

@test "the host drops the false entries of the kernel's call chains" {
	in_case power-stacks assert_chain_recording
}

@test "our kernel types fit POWER's kernel" {
	require_guest
	make -s -C "$ROOT" build/vm/6.12-ppc64le/kernel/complete
	assert_types_fit_image 6.12-ppc64le ppc64le
}
