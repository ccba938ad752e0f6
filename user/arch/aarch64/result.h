/* What an instruction leaves in general registers, in one form for moves, sums and replays. */
#pragma once

#include "arch/function.h"
#include "recipe.h"

/* A register's low bits, extended and then shifted; or a constant. */
struct a64_operand {
	int64_t constant;
	uint8_t number; /* REGISTER_NONE for a constant, and REGISTER_PC for an address */
	uint8_t bits;
	bool is_signed;
	uint8_t shift_operation; /* enum recipe_operation */
	uint8_t shift;
};

enum a64_result_kind {
	A64_ARITHMETIC, /* addend + (left OPERATION right) */
	A64_LOAD,
	A64_SELECTION, /* left or right */
	A64_THREAD_POINTER,
};

struct a64_result {
	enum a64_result_kind kind;
	uint8_t target;
	uint8_t bytes;	   /* 4 or 8 */
	uint8_t operation; /* enum recipe_operation */
	uint8_t addend;
	struct a64_operand left, right;
	struct memory_access place; /* of a load */
	bool is_signed;		    /* the same */
	bool is_page;
};

/* Gives their count. A register that it writes in any other way has none. */
size_t a64_results(const struct function_code *function, const struct instruction *instruction,
		   struct a64_result results[MAX_MOVES]);
bool a64_result_in(const struct function_code *function, const struct instruction *instruction,
		   uint8_t number, struct a64_result *result);

static inline bool a64_is_constant(const struct a64_operand *operand)
{
	return operand->number >= REGISTER_PC;
}
