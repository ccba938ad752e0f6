#!/usr/bin/env bats
# Holds vmlinux/, our hand-written kernel types, against the BTF of real kernels.

load guest
load kernel_types

setup() {
	require_guest
}

@test "our kernel types fit 6.1" {
	assert_types_fit "$ROOT/build/vm/6.1/kernel/vmlinux" 6.1 x86_64
}

@test "our kernel types fit 6.12" {
	assert_types_fit "$ROOT/build/vm/6.12/kernel/vmlinux" 6.12 x86_64
}

@test "our kernel types fit 6.1 on arm64" {
	assert_types_fit_image 6.1-arm64 aarch64
}

@test "our kernel types fit the running kernel" {
	assert_types_fit /sys/kernel/btf/vmlinux "$(uname -r)" "$(uname -m)"
}

@test "a wrong name, size, offset, value or flavour does not fit" {
	cat >"$BATS_TEST_TMPDIR/wrong.h" <<-END
		struct task_struct { int pid; long tgid; int no_such; };
		struct pt_regs { long r14; };
		enum { BPF_ANY = 0, BPF_NOEXIST = 2 };
		struct inode___6_0 { int outdated; };
		struct inode___6_1 { long i_mtime_sec; };
		struct inode___6_2 { int too_new; };
	END
	assert_same "$(missing_from "$ROOT/build/vm/6.1/kernel/vmlinux" 6.1 "$BATS_TEST_TMPDIR/wrong.h")" \
		"task_struct tgid int8
task_struct no_such int4
pt_regs r14 at-bit-0
enum BPF_NOEXIST 2
inode i_mtime_sec int8"
}
