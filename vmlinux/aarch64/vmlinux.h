/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that are arm64's own. */
#pragma once

#include "../integers.h"

/* Tells libbpf whose registers these are. */
#define __TARGET_ARCH_arm64

#define PSR_MODE32_BIT 0x10

/* Fixed by the ptrace interface. */
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
};

/* Its start, which has not changed. What follows has, so never use its size. */
struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct bpf_perf_event_data {
	struct user_pt_regs regs;
	__u64 sample_period;
	__u64 addr;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	void *vdso;
} mm_context_t;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

#pragma clang attribute pop

#include "../common.h"
