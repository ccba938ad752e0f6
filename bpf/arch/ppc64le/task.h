/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs read of a task on POWER. x86_64/task.h has the contracts. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "arch/ppc64le/registers.h"
#include "machine.h"
#include "stack.h"

/* The image lies at the start of the direct map, and is smaller than this. */
#define ARCH_KERNEL_IMAGE_START 0xc000000000000000UL
#define ARCH_KERNEL_IMAGE_END (ARCH_KERNEL_IMAGE_START + (128 << 20))

/* No kernel has such functions: POWER's own may take their arguments in either of two ways. */
#define ARCH_SYSTEM_CALL(name) "__powerpc_sys_" name
#define ARCH_CALL_MMAP 90
#define ARCH_CALL_MUNMAP 91
#define ARCH_CALL_MREMAP 163

/* libbpf 1.1 names a member that does not exist. */
#undef PT_REGS_SP
#define PT_REGS_SP(regs) ((regs)->gpr[1])

/* See kernel_chain.h. */
#define ARCH_CHAINS_HAVE_LINK_REGISTER

#define SAMPLE_HAS_IP 1UL

SHARED_INLINE uint64_t arch_vdso_start(struct mm_struct *mm)
{
	return (uint64_t)BPF_CORE_READ(mm, context.vdso);
}

SHARED_INLINE uint64_t arch_thread_pointer(struct task_struct *task)
{
	struct pt_regs *regs = task->thread.regs;

	return regs->gpr[13];
}

/*
 * The PMU leaves the address in a register of its own, SIAR, and the interrupt comes later. From
 * Linux 6.3 perf has read that by now, if the event asks for the IP.
 */
SHARED_INLINE uint64_t arch_sampled_ip(struct bpf_perf_event_data *context)
{
	struct bpf_perf_event_data_kern *kernel = (void *)context;
	struct perf_sample_data *data = BPF_CORE_READ(kernel, data);

	if (BPF_CORE_READ(data, sample_flags) & SAMPLE_HAS_IP)
		return BPF_CORE_READ((struct perf_sample_data___6_1 *)data, ip);
	return context->regs.nip;
}

SHARED_INLINE bool arch_is_64_bit(struct pt_regs *regs)
{
	return regs->msr & MSR_64BIT;
}

SHARED_INLINE uint64_t arch_system_call_number(struct pt_regs *regs)
{
	return regs->gpr[0];
}

/* The result has taken the first one's place. */
SHARED_INLINE uint64_t arch_system_call_argument(struct pt_regs *regs, int index)
{
	return index ? regs->gpr[3 + index] : regs->orig_gpr3;
}

SHARED_INLINE void arch_read_registers(struct pt_regs *regs, struct user_registers *registers)
{
#pragma unroll
	for (int i = 0; i < UNWIND_LR; i++)
		registers->general[i] = regs->gpr[i];
	registers->general[UNWIND_LR] = regs->link;
	registers->pc = regs->nip;
	registers->is_32_bit = !arch_is_64_bit(regs);
	registers->signature_mask = 0;
}

#define ARCH_CALL_BYTES(registers) 0
#define ARCH_TRAMPOLINE_STACK_BYTES 0
