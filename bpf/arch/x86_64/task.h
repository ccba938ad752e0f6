/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs read of a task on x86-64. Each architecture has these functions. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/x86_64/registers.h"
#include "machine.h"
#include "stack.h"

/* Where the kernel's own code and variables start, and those of its modules. */
#define ARCH_KERNEL_IMAGE_START 0xffffffff80000000UL

#define ARCH_SYSTEM_CALL(name) "__x64_sys_" name
#define ARCH_CALL_MMAP 9
#define ARCH_CALL_MUNMAP 11
#define ARCH_CALL_MREMAP 25

/* For core/address_space.h. Only an architecture with this macro has the next three functions. */
#define ARCH_NUMBERS_ADDRESS_SPACES

SHARED_INLINE uint64_t arch_address_space(struct mm_struct *mm)
{
	return mm->context.ctx_id;
}

/* The same for a plain address. */
SHARED_INLINE uint64_t arch_read_address_space(struct mm_struct *mm)
{
	return BPF_CORE_READ(mm, context.ctx_id);
}

/* It changes at least whenever code that has run is unmapped, since that flushes the TLB. */
SHARED_INLINE uint64_t arch_mappings_version(struct mm_struct *mm)
{
	return mm->context.tlb_gen.counter;
}

SHARED_INLINE uint64_t arch_vdso_start(struct mm_struct *mm)
{
	return (uint64_t)BPF_CORE_READ(mm, context.vdso);
}

SHARED_INLINE uint64_t arch_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

SHARED_INLINE uint64_t arch_sampled_ip(struct bpf_perf_event_data *context)
{
	return context->regs.ip;
}

SHARED_INLINE bool arch_is_64_bit(struct pt_regs *regs)
{
	return (uint16_t)regs->cs == USER_CS_64_BIT;
}

/* At the call's exit. */
SHARED_INLINE uint64_t arch_system_call_number(struct pt_regs *regs)
{
	return regs->orig_ax;
}

SHARED_INLINE uint64_t arch_system_call_argument(struct pt_regs *regs, int index)
{
	if (index < 2)
		return index ? regs->si : regs->di;
	return index == 2 ? regs->dx : regs->r10;
}

SHARED_INLINE void arch_read_registers(struct pt_regs *regs, struct user_registers *registers)
{
	*registers = (struct user_registers){
		.pc = regs->ip,
		.general = { regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp,
			     regs->sp, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12,
			     regs->r13, regs->r14, regs->r15 },
		.is_32_bit = !arch_is_64_bit(regs),
	};
}

/* Where this is not defined, the stack of a 32-bit process is cut after its leaf. */
#define ARCH_WALKS_32_BIT

/* How much a call lowers the stack pointer by, and how much more a uretprobe's trampoline may. */
#define ARCH_CALL_BYTES(registers) USER_WORD_BYTES(registers)
#define ARCH_TRAMPOLINE_STACK_BYTES 24
