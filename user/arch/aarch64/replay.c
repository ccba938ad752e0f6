#include "arch/aarch64/decoder.h"

#include "arch/aarch64/result.h"
#include "arch/replay.h"

#define MAX_SCALE_SHIFT 7

static int with_constant(struct replay *replay, int slot, enum recipe_operation operation,
			 uint64_t constant, uint8_t bytes)
{
	struct recipe_step step = { (int64_t)constant, operation, .bytes = bytes };

	return replay_step(replay, step, slot, RECIPE_SLOT_ZERO);
}

/* The operand before its shift. Its bits above `bytes` may be any. */
static int extended(struct replay *replay, int age, const struct a64_operand *operand,
		    uint8_t bytes)
{
	int slot = replay_register(replay, age, operand->number);

	if (a64_is_constant(operand) || operand->bits >= 8 * bytes)
		return slot;
	if (operand->bits && operand->bits % 8 == 0)
		return replay_cut(replay, slot, operand->bits / 8, operand->is_signed);
	if (operand->is_signed)
		return NO_SLOT;
	return with_constant(replay, slot, RECIPE_AND, (1UL << operand->bits) - 1, 8);
}

static int shifted(struct replay *replay, int age, const struct a64_operand *operand, uint8_t bytes)
{
	int slot = extended(replay, age, operand, bytes);

	return operand->shift ? with_constant(replay, slot, operand->shift_operation,
					      operand->shift, bytes)
			      : slot;
}

/* Only a move of a constant has it on the left, and only a product has an addend. */
static int replay_arithmetic(struct replay *replay, int age, const struct a64_result *result)
{
	const struct a64_operand *left = &result->left, *right = &result->right;
	bool scales =
		right->shift_operation == RECIPE_SHIFT_LEFT && right->shift <= MAX_SCALE_SHIFT;
	struct recipe_step step = {
		.constant = (int64_t)((uint64_t)left->constant + right->constant -
				      (left->number == REGISTER_PC ? replay->ip : 0)),
		.operation = result->operation,
		.scale = scales ? 1 << right->shift : 1,
		.bytes = result->bytes,
	};
	int left_slot = shifted(replay, age, left, step.bytes);
	int slot = replay_step(replay, step, left_slot,
			       (scales ? extended : shifted)(replay, age, right, step.bytes));

	if (result->addend == REGISTER_NONE)
		return slot;
	return replay_step(replay, (struct recipe_step){ .scale = 1, .bytes = step.bytes }, slot,
			   replay_register(replay, age, result->addend));
}

int a64_replay_write(struct replay *replay, int age, uint8_t number)
{
	struct a64_result result;
	int slot;

	if (!a64_result_in(replay->function, replay->history[age], number, &result))
		return NO_SLOT;
	switch (result.kind) {
	case A64_ARITHMETIC:
		return replay_arithmetic(replay, age, &result);
	case A64_LOAD:
		slot = replay_load(replay, age, &result.place, result.is_signed);
		return result.is_signed ? replay_cut(replay, slot, result.bytes, false) : slot;
	case A64_THREAD_POINTER:
		return RECIPE_SLOT_THREAD;
	default:
		return NO_SLOT;
	}
}
