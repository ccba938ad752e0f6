/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk up one user stack. */
#pragma once

#include "stack.h"

/* As a walk's end, for a while: its next frame is in JIT code, which a runtime may know. */
#define STACK_AT_JIT_CODE STACK_END_COUNT

struct walk {
	uint64_t pc;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t signature_mask;
	uint32_t known;	    /* a bit for each register that has the current frame's value */
	uint32_t saved;	    /* of those, the ones that hold the value's address, not read yet */
	uint32_t depth;	    /* of frames */
	uint8_t end;	    /* enum stack_end */
	bool interrupted;   /* pc is the next instruction to run, not a return address */
	uint8_t word_bytes; /* of the process */
	uint64_t frames[STACK_MAX_FRAMES];		  /* innermost first */
	uint32_t stack_pointers[STACK_MAX_FRAMES];	  /* of each native frame: the low half */
	uint64_t by_frame_pointer[STACK_MAX_FRAMES / 64]; /* a bit for each that was left so */
};

SHARED_INLINE void walk_note_frame_pointer(struct walk *walk, uint32_t index)
{
	walk->by_frame_pointer[index % STACK_MAX_FRAMES / 64] |= 1UL << index % 64;
}

SHARED_INLINE bool walk_used_frame_pointer(const struct walk *walk, uint32_t index)
{
	return walk->by_frame_pointer[index % STACK_MAX_FRAMES / 64] >> index % 64 & 1;
}

/* Whether that is how it came to the current frame. `recorded` is 1 if it has that frame, or 0. */
SHARED_INLINE bool walk_came_by_frame_pointer(const struct walk *walk, uint32_t recorded)
{
	uint64_t index = walk->depth - recorded - 1;

	/* Else the compiler drops the bound that the verifier needs. */
	__asm__("" : "+r"(index));
	return walk->depth > recorded && walk_used_frame_pointer(walk, index);
}

/*
 * A key's leaf is the first of the `in_key` frames that it has. Where a runtime's frame has taken
 * that one's place in the walk, it becomes the leaf; but a memory access keeps an instruction
 * that a file can name. Returns how many of the walk's frames the key then has.
 */
SHARED_INLINE uint32_t walk_settle_leaf(const struct walk *walk, uint32_t in_key, bool is_access,
					uint64_t *leaf)
{
	if (!in_key || !walk->depth || !FRAME_IS_RUNTIME(walk->frames[0]))
		return in_key;
	if (is_access && FRAME_IS_FILE(*leaf))
		return 0;
	*leaf = walk->frames[0];
	return 1;
}

SHARED_INLINE void walk_start(struct walk *walk, const struct user_registers *registers)
{
	walk->pc = registers->pc;
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		walk->registers[i] = registers->general[i];
	for (int i = 0; i < STACK_MAX_FRAMES / 64; i++)
		walk->by_frame_pointer[i] = 0;
	walk->signature_mask = registers->signature_mask;
	walk->known = (1U << UNWIND_REGISTERS) - 1;
	walk->saved = 0;
	walk->depth = 0;
	walk->end = STACK_GOES_ON;
	walk->interrupted = true;
	walk->word_bytes = USER_WORD_BYTES(registers);
}
