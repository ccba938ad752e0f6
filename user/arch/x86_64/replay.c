#include "arch/x86_64/decoder.h"

#include "arch/replay.h"
#include "arch/x86_64/zydis.h"

static bool is_high_byte(ZydisRegister part)
{
	return part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH;
}

/* The slot of a register or memory operand. A register's upper bits are left as they are. */
static int operand_before(struct replay *replay, int age, const struct zydis_instruction *decoded,
			  const ZydisDecodedOperand *operand)
{
	struct memory_access access;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		uint8_t number = zydis_register_number(operand->reg.value);

		if (number >= REGISTER_PC || is_high_byte(operand->reg.value))
			return NO_SLOT;
		return replay_register(replay, age, number);
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return NO_SLOT;
	access = zydis_address(decoded, operand, replay->history[age]->address);
	return replay_load(replay, age, &access, false);
}

/* left OPERATION right, where right may be an immediate. */
static int emit_arithmetic(struct replay *replay, int age, const struct zydis_instruction *decoded,
			   enum recipe_operation operation, int left,
			   const ZydisDecodedOperand *right)
{
	struct recipe_step step = { .operation = operation,
				    .scale = 1,
				    .bytes = decoded->operands[0].size / 8 };

	if (right->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return replay_step(replay, step, left, operand_before(replay, age, decoded, right));
	step.constant = right->imm.value.s;
	return replay_step(replay, step, left, RECIPE_SLOT_ZERO);
}

static int operation_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return RECIPE_ADD;
	case ZYDIS_MNEMONIC_SUB:
		return RECIPE_SUBTRACT;
	case ZYDIS_MNEMONIC_IMUL:
		return RECIPE_MULTIPLY;
	case ZYDIS_MNEMONIC_AND:
		return RECIPE_AND;
	case ZYDIS_MNEMONIC_OR:
		return RECIPE_OR;
	case ZYDIS_MNEMONIC_XOR:
		return RECIPE_XOR;
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHLX:
		return RECIPE_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SHRX:
		return RECIPE_SHIFT_RIGHT;
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SARX:
		return RECIPE_SHIFT_RIGHT_SIGNED;
	default:
		return -1;
	}
}

/* A move, which may widen its source. */
static int emit_move(struct replay *replay, int age, const struct zydis_instruction *decoded,
		     bool is_signed)
{
	const ZydisDecodedOperand *from = &decoded->operands[1];
	int slot;

	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return emit_arithmetic(replay, age, decoded, RECIPE_ADD, RECIPE_SLOT_ZERO, from);
	slot = operand_before(replay, age, decoded, from);
	if (is_signed || from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		slot = replay_cut(replay, slot, from->size / 8, is_signed);
	return is_signed ? replay_cut(replay, slot, decoded->operands[0].size / 8, false) : slot;
}

int x86_replay_write(struct replay *replay, int age, uint8_t number)
{
	const struct instruction *instruction = replay->history[age];
	const struct function_code *function = replay->function;
	struct zydis_instruction decoded;
	const ZydisDecodedOperand *to = &decoded.operands[0], *last;
	struct memory_access access;
	int operation;

	if (!zydis_decode(function->bytes + (instruction->address - function->address),
			  instruction->length, &decoded) ||
	    instruction->writes != REGISTER_MASK(number) ||
	    to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    zydis_register_number(to->reg.value) != number || to->size < 32)
		return NO_SLOT;

	switch (decoded.info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return emit_move(replay, age, &decoded, false);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return emit_move(replay, age, &decoded, true);
	case ZYDIS_MNEMONIC_LEA:
		access = zydis_address(&decoded, &decoded.operands[1], instruction->address);
		access.segment = SEGMENT_FLAT;
		return replay_address(replay, age, &access,
				      (struct recipe_step){ .bytes = to->size / 8 });
	default:
		operation = operation_of(decoded.info.mnemonic);
		if (operation < 0 || decoded.info.operand_count_visible < 2)
			return NO_SLOT;
		last = &decoded.operands[decoded.info.operand_count_visible - 1];
		return emit_arithmetic(replay, age, &decoded, operation,
				       operand_before(replay, age, &decoded, last - 1), last);
	}
}
