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

/* What steps work on. The general registers come first, by DWARF's numbers. */
enum recipe_slot {
	RECIPE_SLOT_IP = 32,
	RECIPE_SLOT_ZERO,
	RECIPE_SLOT_THREAD, /* the base of thread-local storage */
	RECIPE_SAMPLED_SLOTS,
	RECIPE_SLOT_RESULTS = 64 - RECIPE_STEPS, /* so that a mask keeps an index in bounds */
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

/*
 * The first sixteen conditions are on the flags, by the architecture's numbers. Each but "always"
 * is even, and its opposite follows it.
 */
enum recipe_condition {
	RECIPE_ALWAYS = 16,
	/* Of the tested register: */
	RECIPE_IF_LOW_HALF_ZERO = 18,
	RECIPE_IF_ZERO = 20,
	RECIPE_IF_BIT_CLEAR = 128, /* plus twice the bit's number */
};

/* One way in which the CPU can have come to the instruction. */
struct recipe_way {
	int32_t distance;  /* from the sampled instruction to the one that made the access */
	uint8_t condition; /* enum recipe_condition that is met if it came this way */
	uint8_t op;	   /* enum op; OP_NONE if this way ends in no access */
	uint8_t flags;	   /* enum access_flag */
	uint8_t address;   /* enum recipe_address */
	uint8_t slot;	   /* that holds the address */
	uint8_t first_step;
	uint8_t end_step;
	uint8_t tested; /* the register that the condition tests, if it tests one */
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

SHARED_INLINE uint32_t recipe_register_fits(const struct recipe_way *way, const uint64_t *slots)
{
	uint64_t value = slots[way->tested % RECIPE_SLOT_IP];

	if (way->condition >= RECIPE_IF_BIT_CLEAR)
		value &= 1UL << (way->condition / 2 & 63);
	else if (way->condition < RECIPE_IF_ZERO)
		value = (uint32_t)value;
	return ((value | -value) >> 63 ^ ~way->condition) & 1;
}

/*
 * The index of the likeliest way that fits the sample, or -1. `others` says whether more fit. `met`
 * has a bit for each condition that the flags meet. `slots` may be NULL where no branch tests one.
 */
SHARED_INLINE int recipe_choose_way(const struct recipe *recipe, uint32_t met,
				    const uint64_t *slots, bool *others)
{
	uint32_t fitting = 0;

	met |= 1 << RECIPE_ALWAYS;
	for (int i = 0; i < RECIPE_WAYS; i++) {
		const struct recipe_way *way = &recipe->ways[i];

		if (slots && way->condition > RECIPE_ALWAYS)
			fitting |= recipe_register_fits(way, slots) << i;
		else
			fitting |= (met >> (way->condition & 31) & 1) << i;
	}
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
