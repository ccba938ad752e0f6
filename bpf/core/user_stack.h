/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Walks the current task's user stack: the kernel's side of the stepper's port. */
#pragma once

#include "core/code.h"
#include "core/rows.h"
#include "core/uprobes.h"
#include "stepper/walk.h"

#define STACK_WINDOW_BYTES 2048UL
/* Copies from such a boundary are quickest. */
#define STACK_WINDOW_ALIGNMENT 64UL

/* A copy of a part of the user's stack. */
struct stack_window {
	uint64_t start;
	uint64_t bytes;
	uint64_t words[STACK_WINDOW_BYTES / 8];
};

#define LOGGED_READS 128
/* As a count: there were too many, or one was not on this stack. */
#define READS_NOT_LOGGED (LOGGED_READS - 1)

/* Where a walk's reads were, from the stack pointer. It is kept only in a run with waits. */
struct read_log {
	uint32_t count;
	uint32_t offsets[LOGGED_READS];
};

struct unwinder {
	struct user_registers registers; /* the task's, where each walk starts */
	struct probed_returns probed;
	bool has_walked; /* `walk` holds this run's whole user stack */
	bool stops_at_jit_code;
	bool was_handed_back;	/* by a runtime that has stepped through its frames */
	uint64_t runtime_token; /* for the copy of this stack, if a runtime's frames went ahead */
	struct stack_window window;
	struct read_log reads;
	struct walk walk;
	struct code_cache code;
};

PER_CONTEXT(unwinder)

#define walk_port unwinder

/*
 * Moves the window to the address, and returns the index of its word there, or -1. Callers lie
 * above, so it reaches on from there, but never into the next page, which may be absent.
 */
VERIFIED_ONCE int move_window(struct stack_window *window, uint64_t address)
{
	uint64_t start = address & ~(STACK_WINDOW_ALIGNMENT - 1);
	uint64_t bytes = LEAST_PAGE_BYTES - start % LEAST_PAGE_BYTES;

	if (!window || !config.may_read_user)
		return -1;
	if (address % 8) {
		start = address;
		bytes = 8;
	}
	opaque(bytes);
	if (bytes > STACK_WINDOW_BYTES)
		bytes = STACK_WINDOW_BYTES;
	window->bytes = 0;
	if (bpf_probe_read_user(window->words, bytes, (void *)start) != 0)
		return -1;
	window->start = start;
	window->bytes = bytes;
	return (address - start) / 8;
}

/* It has no branch, for the verifier's sake. */
SHARED_INLINE void log_read(struct unwinder *unwinder, uint64_t address)
{
	if (!config.waits)
		return;

	uint64_t offset = address - unwinder->registers.general[ARCH_STACK_POINTER];
	uint64_t is_far = (int64_t) - (offset >> 32) >> 63;
	uint32_t count = unwinder->reads.count;

	opaque(is_far);
	unwinder->reads.offsets[count % LOGGED_READS] = offset;
	unwinder->reads.count =
		(count + 1 - (count + 1) / LOGGED_READS) | (is_far & READS_NOT_LOGGED);
}

/*
 * A word that is in the window is read without a function call. With the mitigations of speculative
 * returns, one call costs as much as the rest of a frame's step.
 */
SHARED_INLINE bool port_read(struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
	struct stack_window *window = &unwinder->window;
	uint64_t offset = address - window->start;

	log_read(unwinder, address);
	if (offset >= window->bytes || offset % 8) {
		int index = move_window(window, address);

		if (index < 0)
			return false;
		offset = index * 8UL;
	}
	opaque(offset);
	*word = window->words[offset % STACK_WINDOW_BYTES / 8];
	return true;
}

SHARED_INLINE enum stack_end port_locate(struct unwinder *unwinder, uint64_t pc, uint64_t *frame,
					 uint64_t *row)
{
	struct file_status *file = &unwinder->code.current.file;

	*frame = find_frame(&unwinder->code, pc);
	if (!*frame)
		return STACK_BAD_ADDRESS;

	enum stack_end end = locate_end(file->state);

	if (end != STACK_GOES_ON)
		return end;
	if (file->state == FILE_NOT_ELF && unwinder->stops_at_jit_code) {
		*frame = 0;
		return STACK_AT_JIT_CODE;
	}
	if (file->state == FILE_NOT_ELF)
		*row = JIT_ROW;
	else if (FRAME_IS_FILE(*frame))
		*row = find_row(&file->table, *frame);
	else
		return STACK_NO_UNWIND_DATA;
	return STACK_GOES_ON;
}

/* The architecture's own, in include/arch/. */
#include "step.h"

#define PLAIN_RUN_FRAMES 16

/* port_read, but only if the word is in the window. */
SHARED_INLINE bool read_in_window(struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - unwinder->window.start;

	/* One test for both, as a misaligned offset becomes huge. */
	if ((offset | offset << 61) >= unwinder->window.bytes)
		return false;
	log_read(unwinder, address);
	opaque(offset);
	*word = unwinder->window.words[offset % STACK_WINDOW_BYTES / 8];
	return true;
}

/* `if_set` where the mask's bits are set, which are all or none. It has no branch. */
SHARED_INLINE uint64_t choose(uint64_t mask, uint64_t if_set, uint64_t otherwise)
{
	opaque(mask);
	return (if_set & mask) | (otherwise & ~mask);
}

/* Where a register is saved, given a row's slot that counts from the CFA or from the row's base. */
SHARED_INLINE uint64_t saved_at(uint64_t slot, uint64_t row, uint64_t cfa, uint64_t before)
{
	uint64_t place = cfa - 8 * slot;

	if (ARCH_HAS_LINK_REGISTER)
		place = choose((int64_t)(slot - UNWIND_SLOT_BY_BASE) >> 63, place,
			       cfa - UNWIND_ROW_OFFSET(row) + 8 * (slot - UNWIND_SLOT_BY_BASE));
	return choose((int64_t)(slot - 1) >> 63, before, place);
}

/* A link register that is not saved gives 0, which is in no window. */
SHARED_INLINE uint64_t return_address_at(uint64_t row, uint64_t cfa)
{
	return ARCH_HAS_LINK_REGISTER ? saved_at(UNWIND_ROW_SECOND_SLOT(row), row, cfa, 0)
				      : cfa - 8;
}

/*
 * Does as walk_step does, with far fewer branches and no call, while frames stay in the current
 * code and in the window, and have a cached row of the usual kind. Returns how many it took.
 */
VERIFIED_ONCE int step_plain_frames(struct unwinder *unwinder, uint32_t limit)
{
	/* With a link register, a frame pointer does not tell the stack pointer. */
	if (!unwinder || (ARCH_HAS_LINK_REGISTER && walk_came_by_frame_pointer(&unwinder->walk, 0)))
		return 0;

	struct walk *walk = &unwinder->walk;
	const struct code_mapping *code = &unwinder->code.current.mapping;
	uint64_t pc = walk->pc - !walk->interrupted, sp = walk->registers[ARCH_STACK_POINTER];
	uint64_t to_frame = FRAME_OF_FILE(code->file_id, code->file_offset) - code->start;
	uint64_t fp_at = 0, second_at = 0, count;

	if ((code->end - code->start + code->file_offset) >> 32 ||
	    walk->depth + PLAIN_RUN_FRAMES > limit)
		return 0;
	if (walk->known & walk->saved & REGISTER_BIT(ARCH_FRAME_POINTER))
		fp_at = walk->registers[ARCH_FRAME_POINTER];
	for (count = 0; count < PLAIN_RUN_FRAMES && code->start <= pc && pc < code->end; count++) {
		uint64_t frame = pc + to_frame, cfa = sp, row, return_address;

		if (!find_cached_row(frame, &row) || UNWIND_ROW_KIND(row) != UNWIND_OFFSET ||
		    (UNWIND_ROW_FP_SLOT(row) | UNWIND_ROW_SECOND_SLOT(row)) >= UNWIND_SLOT_BY_FP)
			break;
		if (UNWIND_ROW_BASE(row) != ARCH_STACK_POINTER &&
		    (UNWIND_ROW_BASE(row) != ARCH_FRAME_POINTER ||
		     !read_in_window(unwinder, fp_at, &cfa)))
			break;
		cfa += UNWIND_ROW_OFFSET(row);
		if (cfa == sp ||
		    !read_in_window(unwinder, return_address_at(row, cfa), &return_address))
			break;

		uint64_t depth = walk->depth++ % STACK_MAX_FRAMES;

		walk->frames[depth] = frame;
		walk->stack_pointers[depth] = sp;
		fp_at = saved_at(UNWIND_ROW_FP_SLOT(row), row, cfa, fp_at);
		if (!ARCH_HAS_LINK_REGISTER)
			second_at = saved_at(UNWIND_ROW_SECOND_SLOT(row), row, cfa, second_at);
		sp = cfa;
		pc = step_strip(walk, return_address) - 1;
	}
	opaque(count);
	if (!count)
		return 0;
	if (fp_at)
		step_saved_at(walk, ARCH_FRAME_POINTER, fp_at);
	if (second_at)
		step_saved_at(walk, ARCH_SECOND_REGISTER, second_at);
	step_return(walk, sp, pc + 1);
	return (int)count;
}

VERIFIED_ONCE uint64_t unprobed_pc(struct unwinder *unwinder)
{
	return unwinder ? probed_return_address(&unwinder->probed, unwinder->walk.pc,
						unwinder->walk.registers[ARCH_STACK_POINTER])
			: 0;
}

VERIFIED_ONCE int apply_any_row(struct unwinder *unwinder, uint64_t row)
{
	return unwinder ? walk_apply_row(unwinder, row) : STACK_NO_UNWIND_DATA;
}

/*
 * walk_step, with a call for the rarer rows. The deepest calls start here, so what those rows need
 * of BPF's stack is kept out of this frame.
 */
SHARED_INLINE enum stack_end step_any_frame(struct unwinder *unwinder)
{
	uint64_t row = 0;
	enum stack_end end = walk_add_frame(unwinder, &row);

	if (end != STACK_GOES_ON)
		return end;
	if (UNWIND_ROW_KIND(row) == UNWIND_ROOT)
		return STACK_WHOLE;
	if (UNWIND_ROW_KIND(row) == UNWIND_OFFSET && unwinder->walk.word_bytes == 8 &&
	    !(ARCH_HAS_LINK_REGISTER && walk_came_by_frame_pointer(&unwinder->walk, 1)))
		return step_by_rule(unwinder, 8, UNWIND_OFFSET, row);
	return apply_any_row(unwinder, row);
}

struct unwind_loop {
	struct unwinder *unwinder;
	uint32_t limit;
	uint32_t plain_limit; /* 0 for a 32-bit process, since plain frames have 64-bit words */
};

static long unwind_next(uint32_t step, struct unwind_loop *loop)
{
	struct unwinder *unwinder = loop->unwinder;
	struct walk *walk = &unwinder->walk;

	if (step_plain_frames(unwinder, loop->plain_limit) == PLAIN_RUN_FRAMES)
		return 0;
	if (walk->pc == unwinder->probed.trampoline)
		walk->pc = unprobed_pc(unwinder);
	walk->end = walk->depth < loop->limit ? step_any_frame(unwinder) : STACK_TOO_DEEP;
	return walk->end != STACK_GOES_ON;
}

VERIFIED_ONCE int start_user_walk(struct unwinder *unwinder, uint32_t stops_at_jit_code)
{
	if (!unwinder)
		return 0;
	walk_start(&unwinder->walk, &unwinder->registers);
	unwinder->window.bytes = 0;
	unwinder->stops_at_jit_code = stops_at_jit_code;
	unwinder->was_handed_back = false;
	return 0;
}

/* Goes on until the walk ends, or has `limit` frames. */
VERIFIED_ONCE int continue_user_walk(struct unwinder *unwinder, uint32_t limit)
{
	if (!unwinder)
		return 0;

	struct unwind_loop loop = { unwinder, limit, limit & (unwinder->registers.is_32_bit - 1) };

	bpf_loop(WALK_MOST_STEPS(limit), unwind_next, &loop, 0);
	return 0;
}

/* Fills unwinder->walk with up to `limit` native frames. */
SHARED_INLINE void unwind_user_stack(struct unwinder *unwinder, uint32_t limit)
{
	start_user_walk(unwinder, false);
	continue_user_walk(unwinder, limit);
}

enum user_mode {
	USER_NONE, /* a kernel thread, or a task that is exiting or between two programs */
	USER_64_BIT,
	USER_32_BIT,
};

SHARED_INLINE bool has_user_stack(struct task_struct *task)
{
	struct mm_struct *mm = task->mm;

	return mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && mm->start_code;
}

/*
 * Call before anything looks up user code; it returns an enum user_mode. The registers come from
 * the task's own frame, which holds those of the interrupt even when PEBS or IBS has patched the
 * sample's.
 */
VERIFIED_ONCE int unwinder_enter(struct unwinder *unwinder, uint32_t context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!unwinder || !has_user_stack(task))
		return USER_NONE;

	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	arch_read_registers(regs, &unwinder->registers);
	if (!unwinder->registers.pc)
		return USER_NONE;
	code_cache_enter(&unwinder->code, context, task);
	unwinder->probed.trampoline = unwinder->probed.count = 0;
	if (has_met_uprobes(task))
		undo_uprobes(&unwinder->registers, &unwinder->probed);
	return unwinder->registers.is_32_bit ? USER_32_BIT : USER_64_BIT;
}
