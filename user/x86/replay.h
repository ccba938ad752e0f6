/*
 * Writes the steps that give an access's address from the registers as they are afterwards. Where
 * one of them was overwritten, the arithmetic that had filled it is done again.
 */
#pragma once

#include "recipe.h"
#include "x86/function.h"

/*
 * Each adds steps to the recipe and gives the slot of the address, or adds none and gives -1. `ip`
 * is where the sample is taken. At most a branch has run since the instruction.
 */
int replay_past(struct recipe *recipe, const struct x86_function *function,
		const struct x86_instruction *instruction, uint64_t ip);
/* The address that path[0] will use, if the rest of the path runs first, from its last one on. */
int replay_upcoming(struct recipe *recipe, const struct x86_function *function,
		    const struct x86_instruction **path, int length, uint64_t ip);

/* A mask of the general registers that form the address. */
static inline uint16_t x86_address_registers(const struct x86_access *access)
{
	return X86_REGISTER_BIT(access->base) | X86_REGISTER_BIT(access->index);
}
