/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the current task's user stack: the kernel's side of the unwinder's port. */
#pragma once

#include "core/code.h"

#define walk_port scratch

/*
 * Sets scratch->word, and moves the window to the address. Callers lie above, so it reaches on from
 * there, but never into the next page, which may be absent.
 */
VERIFIED_ONCE int read_stack_word(struct scratch *scratch, uint64_t address)
{
	uint64_t start = address & ~(CACHE_LINE_BYTES - 1UL);
	uint64_t bytes = PAGE_BYTES - start % PAGE_BYTES;

	if (!scratch || !config.may_read_user)
		return false;
	if (address % 8)
		return bpf_probe_read_user(&scratch->word, 8, (void *)address) == 0;
	opaque(bytes);
	if (bytes > STACK_WINDOW_BYTES)
		bytes = STACK_WINDOW_BYTES;
	scratch->window_bytes = 0;
	if (bpf_probe_read_user(scratch->window, bytes, (void *)start) != 0)
		return false;
	scratch->window_start = start;
	scratch->window_bytes = bytes;
	scratch->word = scratch->window[address % CACHE_LINE_BYTES / 8];
	return true;
}

/* Against speculation, a return may cost as much as the rest of a frame; so this makes no call. */
SHARED_INLINE bool port_read(struct scratch *scratch, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - scratch->window_start;

	if (offset < scratch->window_bytes && offset % 8 == 0) {
		opaque(offset);
		*word = scratch->window[offset % STACK_WINDOW_BYTES / 8];
		return true;
	}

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

#include "stepper/step.h"

#define PLAIN_RUN_FRAMES 16

/*
 * Does as walk_step does, with far fewer branches and no call, while frames stay in scratch->code
 * and have a cached row of the usual kind. Returns how many it took, and sets walk.end.
 */
VERIFIED_ONCE int step_plain_frames(struct scratch *scratch, uint32_t limit)
{
	if (!scratch)
		return 0;

	struct walk *walk = &scratch->walk;
	const struct code_mapping *code = &scratch->code.mapping;
	int count;

	for (count = 0; count < PLAIN_RUN_FRAMES && walk->end == STACK_GOES_ON; count++) {
		uint64_t pc = walk->pc - !walk->interrupted;
		uint64_t offset = pc - code->start + code->file_offset;
		uint64_t frame = FRAME_OF_FILE(code->file_id, offset), row;

		if (!code_holds(&scratch->code, pc) || offset >> 32 || walk->depth >= limit ||
		    !find_cached_row(frame, &row) || UNWIND_ROW_KIND(row) != UNWIND_OFFSET)
			break;
		walk->frames[walk->depth++ % STACK_MAX_FRAMES] = frame;
		walk->end = step_by_rule(scratch, UNWIND_OFFSET, row);
	}
	return count;
}

struct unwind_loop {
	struct scratch *scratch;
	uint32_t limit;
};

static long unwind_next(uint32_t step, struct unwind_loop *loop)
{
	struct walk *walk = &loop->scratch->walk;

	if (step_plain_frames(loop->scratch, loop->limit) < PLAIN_RUN_FRAMES &&
	    walk->end == STACK_GOES_ON)
		walk->end = walk->depth < loop->limit ? walk_step(loop->scratch) : STACK_TOO_DEEP;
	return walk->end != STACK_GOES_ON;
}

/* Fills scratch->walk with up to `limit` frames, from scratch->registers. */
VERIFIED_ONCE int unwind_user_stack(struct scratch *scratch, uint32_t limit)
{
	struct unwind_loop loop = { scratch, limit };

	if (!scratch)
		return 0;
	walk_start(&scratch->walk, &scratch->registers);
	scratch->window_bytes = 0;
	bpf_loop(limit + 1, unwind_next, &loop, 0);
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

	if (!scratch || !mm || task->flags & (PF_KTHREAD | PF_IO_WORKER) || !mm->start_code)
		return USER_NONE;

	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	if (!regs->ip)
		return USER_NONE;
	check_known_code(scratch, mm);
	scratch->registers = (struct user_registers){
		.pc = regs->ip,
		.general = { regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp,
			     regs->sp, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12,
			     regs->r13, regs->r14, regs->r15 },
	};
	return (uint16_t)regs->cs == USER_CS_64_BIT ? USER_64_BIT : USER_32_BIT;
}
