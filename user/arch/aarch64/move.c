/* An instruction's results as moves of pointers, and as sums. */
#include "arch/aarch64/decoder.h"

#include "arch/aarch64/result.h"

#define MAX_INDEX_SHIFT 7
#define MAX_FACTOR_SHIFT 30

static bool is_multiple(const struct a64_operand *operand, int most_shift)
{
	return operand->shift_operation == RECIPE_SHIFT_LEFT && operand->shift <= most_shift;
}

static bool is_sum(const struct a64_result *result)
{
	return result->operation == RECIPE_ADD || result->operation == RECIPE_SUBTRACT;
}

/* A null pointer is no other kind of pointer. */
static bool decode_selection(const struct a64_result *result, struct register_move *move)
{
	uint8_t one = result->left.number, other = result->right.number;

	move->conditional = one != REGISTER_NONE && other != REGISTER_NONE;
	move->source.base =
		one == REGISTER_NONE || (move->conditional && one == result->target) ? other : one;
	return !move->conditional || one == result->target || other == result->target;
}

static bool decode_address(const struct a64_result *result, struct memory_access *sum)
{
	const struct a64_operand *left = &result->left, *right = &result->right;
	uint64_t constant = right->constant;

	/* An element's size is in a register, so the scale is not known. */
	if (result->operation == RECIPE_MULTIPLY) {
		*sum = (struct memory_access){ .base = result->addend, .index = left->number };
		return result->addend != REGISTER_NONE;
	}
	sum->base = left->number;
	sum->index = right->number;
	sum->scale = 1 << MIN(right->shift, MAX_INDEX_SHIFT);
	if (right->bits == 32)
		sum->index_form = right->is_signed ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
	sum->displacement = (int64_t)(left->constant +
				      (result->operation == RECIPE_ADD ? constant : -constant));
	if (a64_is_constant(right))
		return is_sum(result);
	return result->operation == RECIPE_ADD && is_multiple(right, MAX_INDEX_SHIFT);
}

static bool decode_move(const struct a64_result *result, struct register_move *move)
{
	*move = (struct register_move){ .source = { .index = REGISTER_NONE, .scale = 1 },
					.target = result->target,
					.loads = result->kind == A64_LOAD,
					.is_page = result->is_page };
	if (result->bytes != 8)
		return false;
	switch (result->kind) {
	case A64_LOAD:
		move->source = result->place;
		return result->place.bytes == 8;
	case A64_SELECTION:
		return decode_selection(result, move);
	case A64_ARITHMETIC:
		return decode_address(result, &move->source);
	default:
		return false;
	}
}

size_t a64_decode_moves(const struct function_code *function, const struct instruction *instruction,
			struct register_move moves[MAX_MOVES])
{
	struct a64_result results[MAX_MOVES];
	size_t result_count = a64_results(function, instruction, results), count = 0;

	for (size_t i = 0; i < result_count; i++)
		count += decode_move(&results[i], &moves[count]);
	return count;
}

static bool add_term(struct register_sum *sum, int place, const struct a64_operand *operand,
		     int sign)
{
	if (a64_is_constant(operand))
		sum->constant += (int64_t)(int32_t)operand->constant * sign;
	else if (is_multiple(operand, MAX_FACTOR_SHIFT))
		sum->terms[place] =
			(struct register_term){ operand->number, sign * (1 << operand->shift) };
	else
		return false;
	return true;
}

bool a64_decode_sum(const struct function_code *function, const struct instruction *instruction,
		    uint8_t number, struct register_sum *sum)
{
	struct a64_result result;

	*sum = (struct register_sum){};
	if (!a64_result_in(function, instruction, number, &result))
		return false;
	if (result.kind == A64_LOAD)
		sum->terms[0] = (struct register_term){ TERM_MEMORY, 1 };
	if (result.kind == A64_LOAD || result.kind == A64_THREAD_POINTER)
		return true;
	sum->conditional = result.kind == A64_SELECTION;
	sum->multiplies = result.operation == RECIPE_MULTIPLY;
	if (result.addend != REGISTER_NONE)
		sum->terms[2] = (struct register_term){ result.addend, 1 };
	return (is_sum(&result) || sum->multiplies) && add_term(sum, 0, &result.left, 1) &&
	       add_term(sum, 1, &result.right, result.operation == RECIPE_SUBTRACT ? -1 : 1);
}
