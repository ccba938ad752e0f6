/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk up one user stack. */
#pragma once

#include "stack.h"

struct walk {
	uint64_t pc;
	uint64_t registers[UNWIND_REGISTERS];
	uint32_t known;	    /* a bit for each register that has the current frame's value */
	uint32_t saved;	    /* of those, the ones that hold the value's address, not read yet */
	uint32_t depth;	    /* of frames */
	uint8_t end;	    /* enum stack_end */
	bool interrupted;   /* pc is the next instruction to run, not a return address */
	uint8_t word_bytes; /* of the process */
	uint64_t frames[STACK_MAX_FRAMES]; /* innermost first */
};

SHARED_INLINE void walk_start(struct walk *walk, const struct user_registers *registers)
{
	walk->pc = registers->pc;
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		walk->registers[i] = registers->general[i];
	walk->known = (1U << UNWIND_REGISTERS) - 1;
	walk->saved = 0;
	walk->depth = 0;
	walk->end = STACK_GOES_ON;
	walk->interrupted = true;
	walk->word_bytes = USER_WORD_BYTES(registers);
}
