/* The instructions by which a pointer gets into a register. */
#pragma once

#include "x86/function.h"

struct x86_move {
	/* The sum that the register gets, or the place that it is loaded from. */
	struct x86_access source;
	uint8_t target;
	bool loads;
	bool adds;	  /* what it loads is added to the register */
	bool conditional; /* the register may keep its value */
};

/* False unless it is a move, a load, or the kind of arithmetic that makes an address. */
bool x86_move_decode(const struct x86_function *function, const struct x86_instruction *instruction,
		     struct x86_move *move);
/* Whether it is one of the nops that fill the space before a jump's target. */
bool x86_is_padding(const struct x86_function *function, const struct x86_instruction *instruction);
