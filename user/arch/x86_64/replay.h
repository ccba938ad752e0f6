/*
 * Writes the steps that give an access's address from the registers as they are afterwards. Where
 * one of them was overwritten, the arithmetic that had filled it is done again.
 */
#pragma once

#include "arch/function.h"
#include "recipe.h"

/*
 * Each adds steps to the recipe and gives the slot of the address, or adds none and gives -1. `ip`
 * is where the sample is taken. At most a branch has run since the instruction.
 */
int replay_past(struct recipe *recipe, const struct function_code *function,
		const struct instruction *instruction, uint64_t ip);
/* The address that path[0] will use, if the rest of the path runs first, from its last one on. */
int replay_upcoming(struct recipe *recipe, const struct function_code *function,
		    const struct instruction **path, int length, uint64_t ip);

/* A mask of the general registers that form the address. */
static inline uint32_t x86_address_registers(const struct memory_access *access)
{
	return REGISTER_MASK(access->base) | REGISTER_MASK(access->index);
}
