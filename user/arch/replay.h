/*
 * Writes the steps that give an access's address from the registers as they are afterwards. Where
 * one of them was overwritten, the arithmetic that had filled it is done again.
 */
#pragma once

#include "arch/function.h"
#include "recipe.h"

/*
 * Each adds steps to the recipe and gives the slot of the address, or adds none and gives NO_SLOT.
 * `ip` is where the sample is taken. At most a branch has run since the instruction.
 */
int replay_past(struct recipe *recipe, const struct function_code *function,
		const struct instruction *instruction, uint64_t ip);
/* The address that path[0] will use, if the rest of the path runs first, from its last one on. */
int replay_upcoming(struct recipe *recipe, const struct function_code *function,
		    const struct instruction **path, int length, uint64_t ip);

/* The rest is for an architecture's replay_write. Each gives a slot, and passes NO_SLOT on. */

#define NO_SLOT (-1)

struct replay {
	struct recipe *recipe;
	const struct function_code *function;
	uint64_t ip;
	/* What leads up to the access, latest first. An index into it is an "age". */
	const struct instruction **history;
	int history_count;
	bool upcoming; /* the sample comes before all of that, not after it */
	int fuel;      /* bounds the search in code made to be slow */
};

/* What the register held when the instruction of this age began. */
int replay_register(struct replay *replay, int age, uint8_t number);
/* What the instruction of this age read, if memory still holds it. */
int replay_load(struct replay *replay, int age, const struct memory_access *access, bool is_signed);
/* Applies `step` to the access's address, as the instruction of this age found it. */
int replay_address(struct replay *replay, int age, const struct memory_access *access,
		   struct recipe_step step);
int replay_step(struct replay *replay, struct recipe_step step, int left, int right);
int replay_cut(struct replay *replay, int slot, int bytes, bool is_signed);
