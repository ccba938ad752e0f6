/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the current task's user stack: the kernel's side of the unwinder's port. */
#pragma once

#include "lib/code.h"

#define walk_port scratch

/* Sets scratch->word. The stack is read in aligned blocks, which never span two pages. */
VERIFIED_ONCE int read_stack_word(struct scratch *scratch, uint64_t address)
{
	uint64_t start = address & ~(STACK_WINDOW_BYTES - 1);

	if (!scratch || !config.may_read_user)
		return false;
	if (address % 8)
		return bpf_probe_read_user(&scratch->word, 8, (void *)address) == 0;
	if (start != scratch->window_start) {
		if (bpf_probe_read_user(scratch->window, STACK_WINDOW_BYTES, (void *)start) != 0) {
			scratch->window_start = 1;
			return false;
		}
		scratch->window_start = start;
	}
	scratch->word = scratch->window[address % STACK_WINDOW_BYTES / 8];
	return true;
}

SHARED_INLINE bool port_read(struct scratch *scratch, uint64_t address, uint64_t *word)
{
	bool read = read_stack_word(scratch, address);

	*word = scratch->word;
	return read;
}

SHARED_INLINE enum stack_end port_locate(struct scratch *scratch, uint64_t pc, uint64_t *frame,
					 uint64_t *row)
{
	if (!find_frame(scratch, pc))
		return STACK_BAD_ADDRESS;
	*frame = scratch->frame;

	enum stack_end end = locate_end(scratch->code.state);

	if (end != STACK_GOES_ON)
		return end;
	if (scratch->code.state == FILE_NOT_ELF)
		scratch->row = JIT_ROW;
	else if (!FRAME_IS_FILE(*frame) || !find_row(scratch))
		return STACK_NO_UNWIND_DATA;
	*row = scratch->row;
	return STACK_GOES_ON;
}

#include "unwind/step.h"

static long unwind_next(uint32_t step, struct loop *loop)
{
	enum stack_end end = walk_step(loop->scratch);

	loop->scratch->walk.end = end;
	return end != STACK_GOES_ON;
}

/* Fills scratch->walk with up to `limit` frames, from scratch->registers. */
VERIFIED_ONCE int unwind_user_stack(struct scratch *scratch, uint32_t limit)
{
	struct loop loop = { scratch };

	if (!scratch)
		return 0;
	walk_start(&scratch->walk, &scratch->registers);
	scratch->window_start = 1;
	bpf_loop(limit, unwind_next, &loop, 0);
	if (scratch->walk.end == STACK_GOES_ON)
		scratch->walk.end = STACK_TOO_DEEP;
	return 0;
}

enum user_context {
	USER_NONE, /* a kernel thread, or a task that is exiting or between two programs */
	USER_64_BIT,
	USER_32_BIT,
};

/*
 * Call before anything looks up user code. It fills scratch->registers from the task's own frame,
 * which holds those of the interrupt even when PEBS or IBS has patched the sample's.
 */
VERIFIED_ONCE int enter_user_context(struct scratch *scratch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;
	struct pt_regs regs;

	if (!scratch || !mm || task->flags & (PF_KTHREAD | PF_IO_WORKER) || !mm->start_code ||
	    read_kernel(&regs, bpf_task_pt_regs(task)) != 0 || !regs.ip)
		return USER_NONE;
	check_known_code(scratch, mm);
	scratch->registers = (struct user_registers){
		.pc = regs.ip,
		.general = { regs.ax, regs.dx, regs.cx, regs.bx, regs.si, regs.di, regs.bp, regs.sp,
			     regs.r8, regs.r9, regs.r10, regs.r11, regs.r12, regs.r13, regs.r14,
			     regs.r15 },
	};
	return (uint16_t)regs.cs == USER_CS_64_BIT ? USER_64_BIT : USER_32_BIT;
}
