/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs read of a task on arm64. x86_64/task.h has the contracts. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/aarch64/registers.h"
#include "machine.h"
#include "stack.h"

/* The image lies at a random place among the kernel's other mappings, which start here. */
#define ARCH_KERNEL_IMAGE_START 0xffff800000000000UL

#define ARCH_SYSTEM_CALL(name) "__arm64_sys_" name
#define ARCH_CALL_MMAP 222
#define ARCH_CALL_MUNMAP 215
#define ARCH_CALL_MREMAP 216

/* A kernel can be built for as few bits of address as these. */
#define LEAST_ADDRESS_MASK ((1UL << 36) - 1)

SHARED_INLINE uint64_t arch_vdso_start(struct mm_struct *mm)
{
	return (uint64_t)BPF_CORE_READ(mm, context.vdso);
}

/*
 * A thread can set this register without the kernel, which then learns of it when the thread next
 * leaves its CPU. So a program's first thread has 0 until then.
 */
SHARED_INLINE uint64_t arch_thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

SHARED_INLINE uint64_t arch_sampled_ip(struct bpf_perf_event_data *context)
{
	return context->regs.pc;
}

SHARED_INLINE bool arch_is_64_bit(struct pt_regs *regs)
{
	return !(regs->pstate & PSR_MODE32_BIT);
}

SHARED_INLINE uint64_t arch_system_call_number(struct pt_regs *regs)
{
	return (uint32_t)regs->syscallno;
}

/* The result has taken the first one's place. */
SHARED_INLINE uint64_t arch_system_call_argument(struct pt_regs *regs, int index)
{
	return index ? regs->regs[index] : arch_untagged(regs->orig_x0);
}

/*
 * A signature takes all bits above the kernel's width of addresses. Any 64-bit process tells that
 * width, as its first stack lies at the very top.
 */
SHARED_INLINE uint64_t signature_mask(void)
{
	uint64_t used = bpf_get_current_task_btf()->mm->start_stack | LEAST_ADDRESS_MASK;

#pragma unroll
	for (int shift = 1; shift < 16; shift *= 2)
		used |= used >> shift;
	return ~used;
}

SHARED_INLINE void arch_read_registers(struct pt_regs *regs, struct user_registers *registers)
{
	const int numbers[] = { ARM64_WALK_NUMBERS };

#pragma unroll
	for (int i = 0; i < UNWIND_SP; i++)
		registers->general[i] = regs->regs[numbers[i]];
	registers->general[UNWIND_SP] = regs->sp;
	registers->pc = regs->pc;
	registers->is_32_bit = !arch_is_64_bit(regs);
	registers->signature_mask = signature_mask();
}

#define ARCH_CALL_BYTES(registers) 0
#define ARCH_TRAMPOLINE_STACK_BYTES 0
