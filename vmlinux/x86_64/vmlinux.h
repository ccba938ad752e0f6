/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel types that are x86-64's own. */
#pragma once

#include "../integers.h"

/* Tells libbpf whose registers these are. */
#define __TARGET_ARCH_x86

#define USER_CS_64_BIT 0x33

/* Fixed by the ptrace interface. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

struct bpf_perf_event_data {
	struct pt_regs regs;
	__u64 sample_period;
	__u64 addr;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct {
	__u64 ctx_id;
	atomic64_t tlb_gen;
	void *vdso;
} mm_context_t;

struct thread_struct {
	unsigned long fsbase;
	unsigned long gsbase;
};

#pragma clang attribute pop

#include "../common.h"
