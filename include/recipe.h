/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A recipe says which memory access came just before one instruction, and how to get its address
 * from the registers of a timer sample there. User space writes recipes, and BPF follows them.
 */
#pragma once

#include "level.h"
#include "stack.h"

#define RECIPE_WAYS 4
#define RECIPE_STEPS 8

/* What steps work on. The sixteen general registers come first, by DWARF's numbers. */
enum recipe_slot {
	RECIPE_SLOT_IP = 16,
	RECIPE_SLOT_ZERO,
	RECIPE_SLOT_THREAD, /* the base of thread-local storage */
	RECIPE_SLOT_RESULTS = 24,
	RECIPE_SLOTS = RECIPE_SLOT_RESULTS + RECIPE_STEPS,
};

enum recipe_operation {
	RECIPE_ADD,
	RECIPE_SUBTRACT,
	RECIPE_MULTIPLY,
	RECIPE_AND,
	RECIPE_OR,
	RECIPE_XOR,
	RECIPE_SHIFT_LEFT,
	RECIPE_SHIFT_RIGHT,
	RECIPE_SHIFT_RIGHT_SIGNED,
	RECIPE_LOAD, /* from the sum */
};

/* Step N gives slot RECIPE_SLOT_RESULTS + N: left OPERATION (right * scale + constant). */
struct recipe_step {
	int64_t constant;
	uint8_t operation; /* enum recipe_operation */
	uint8_t left;
	uint8_t right;
	uint8_t scale;
	uint8_t bytes;	/* the result is cut to this size, */
	bool is_signed; /* and extended again */
	uint8_t padding[2];
};

/* How well a way knows its address. */
enum recipe_address {
	RECIPE_ADDRESS_LOST,
	RECIPE_ADDRESS_EXACT,
	/* The load overwrote its base. This is what it reads on the loop's next turn. */
	RECIPE_ADDRESS_NEXT_NODE,
};

/* A condition is a bit of arch_conditions_met, or this. */
#define RECIPE_ALWAYS 16

/* One way in which the CPU can have come to the instruction. */
struct recipe_way {
	int32_t distance;  /* from the sampled instruction to the one that made the access */
	uint8_t condition; /* that the flags meet if it came this way */
	uint8_t op;	   /* enum op; OP_NONE if this way ends in no access */
	uint8_t flags;	   /* enum access_flag */
	uint8_t address;   /* enum recipe_address */
	uint8_t slot;	   /* that holds the address */
	uint8_t first_step;
	uint8_t end_step;
	uint8_t padding;
};

struct recipe {
	struct recipe_step steps[RECIPE_STEPS];
	struct recipe_way ways[RECIPE_WAYS]; /* the likeliest first */
	uint8_t way_count;
	uint8_t step_count;
	bool is_unknown; /* the code could not be decoded */
	uint8_t padding[5];
};

_Static_assert(sizeof(struct recipe) == 184, "recipes have no hidden padding");

/* The index of the likeliest way that fits the flags, or -1. `others` says whether more fit. */
SHARED_INLINE int recipe_choose_way(const struct recipe *recipe, uint64_t flags, bool *others)
{
	uint32_t met = arch_conditions_met(flags) | 1 << RECIPE_ALWAYS, fitting = 0;

	for (int i = 0; i < RECIPE_WAYS; i++)
		fitting |= (met >> (recipe->ways[i].condition & 31) & 1) << i;
	fitting &= (1U << (recipe->way_count & 7)) - 1;
	*others = fitting & (fitting - 1);
	for (int i = 0; i < RECIPE_WAYS; i++)
		if (fitting >> i & 1)
			return i;
	return -1;
}

/* The enum access_flag bits of a sample that came this way. */
SHARED_INLINE uint32_t recipe_way_flags(const struct recipe_way *way, bool others_fit)
{
	return way->flags | (others_fit ? ACCESS_DOUBTFUL : 0) |
	       (way->address == RECIPE_ADDRESS_NEXT_NODE ? ACCESS_NEXT_NODE : 0);
}

SHARED_INLINE void recipe_fill_slots(uint64_t *slots, const struct user_registers *registers,
				     uint64_t thread_pointer)
{
	__builtin_memcpy(slots, registers->general, sizeof(registers->general));
	slots[RECIPE_SLOT_IP] = registers->pc;
	slots[RECIPE_SLOT_ZERO] = 0;
	slots[RECIPE_SLOT_THREAD] = thread_pointer;
}

/* For RECIPE_LOAD it gives the address, and the caller reads there. recipe_cut comes next. */
SHARED_INLINE uint64_t recipe_compute(const struct recipe_step *step, const uint64_t *slots)
{
	uint64_t left = slots[step->left % RECIPE_SLOTS];
	uint64_t right = slots[step->right % RECIPE_SLOTS] * step->scale + step->constant;
	uint32_t unused_bits = (64 - 8 * step->bytes) & 63;
	uint32_t count = right & (63 >> (unused_bits >> 5));

	switch (step->operation) {
	case RECIPE_SUBTRACT:
		return left - right;
	case RECIPE_MULTIPLY:
		return left * right;
	case RECIPE_AND:
		return left & right;
	case RECIPE_OR:
		return left | right;
	case RECIPE_XOR:
		return left ^ right;
	case RECIPE_SHIFT_LEFT:
		return left << count;
	case RECIPE_SHIFT_RIGHT:
		return left << unused_bits >> unused_bits >> count;
	case RECIPE_SHIFT_RIGHT_SIGNED:
		return (int64_t)(left << unused_bits) >> unused_bits >> count;
	default:
		return left + right;
	}
}

SHARED_INLINE uint64_t recipe_cut(const struct recipe_step *step, uint64_t value)
{
	uint32_t unused_bits = (64 - 8 * step->bytes) & 63;

	value <<= unused_bits;
	return step->is_signed ? (uint64_t)((int64_t)value >> unused_bits) : value >> unused_bits;
}
