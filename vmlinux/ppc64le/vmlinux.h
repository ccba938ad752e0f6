/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that are POWER's own. */
#pragma once

#include "../integers.h"

/* Tells libbpf whose registers these are. */
#define __TARGET_ARCH_powerpc

#define MSR_64BIT (1UL << 63)

/* Its start, which is fixed by the ptrace interface. The kernel's own goes on. */
struct pt_regs {
	unsigned long gpr[32];
	unsigned long nip, msr, orig_gpr3, ctr, link, xer, ccr, softe, trap, dar, dsisr, result;
};

struct bpf_perf_event_data {
	struct pt_regs regs;
	__u64 sample_period;
	__u64 addr;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	void *vdso;
} mm_context_t;

struct thread_struct {
	unsigned long ksp;
	struct pt_regs *regs;
};

struct perf_sample_data___6_1 {
	__u64 ip;
};

#pragma clang attribute pop

#include "../common.h"
