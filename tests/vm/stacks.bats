#!/usr/bin/env bats
# Stacks and names on the guest's kernels.

load guest

xz_reaches_its_root() {
	assert_between "$(samples stacks.folded '^xz;.*;lzma_code;')" 50 100000
	assert_share stacks.folded '^xz;[^;]*;__libc_start_main;.*;lzma_code;' '^xz;.*;lzma_code;' 100 100
	assert_share stacks.folded '^xz;\[truncated]' '^xz;' 0 1
}

@test "timer samples of a program without frame pointers reach its entry point" {
	in_case stacks xz_reaches_its_root
}

module_is_named() {
	assert_share stacks.folded ';param_attr_store_\[k];spin_in_module_\[k]' ';param_attr_store_\[k];' 95 100
}

@test "a module loaded during the run has names" {
	in_case stacks module_is_named
}

program_is_named() {
	assert_between "$(samples stacks.folded ';bpf_test_run_\[k];bpf_prog_[0-9a-f]+_late_program_\[k]')" 10 100000
	assert_share stacks.folded ';bpf_test_run_\[k];\[' ';bpf_test_run_\[k];' 0 0
}

@test "a BPF program that comes and goes during the run has its name" {
	in_case stacks program_is_named
}

# skids_right LEAF CALLERS: of the leaf's 200 samples, all have its true callers.
skids_right() {
	local root='^standin_skid;_start;__libc_start_main[^;]*;[^;]+;main;sort_pair;.*sort.*;compare'

	cat skid.folded
	assert_between "$(samples skid.folded ";$1;\\[L2]\$")" 200 200
	assert_between "$(samples skid.folded "$root;$2$1;\\[L2]\$")" 200 200
}

@test "PEBS and IBS: a function that returned before the interrupt has its whole stack" {
	in_case skid skids_right touch_data 'skid_past_return;wait_in_user;'
}

@test "PEBS and IBS: a user IP whose interrupt lands in the kernel has its whole stack" {
	in_case skid skids_right wait_in_kernel 'skid_into_kernel;'
}

no_caller_is_invented() {
	assert_between "$(samples skid.folded '^standin_skid;\[truncated];long_gone;\[L2]$')" 200 200
	assert_between "$(samples skid.folded '^standin_skid;\[truncated];[^;]*sys_getppid_\[k];\[L2]$')" 200 200
	jq -e '.stacks.incomplete.skid >= 400' skid.stats.json
}

@test "PEBS and IBS: a user or kernel IP that does not fit the interrupt's stack is marked as cut" {
	in_case skid no_caller_is_invented
}
