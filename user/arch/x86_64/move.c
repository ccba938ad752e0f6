#include "arch/x86_64/decoder.h"

#include "arch/x86_64/zydis.h"

static bool decode_source(const struct zydis_instruction *decoded, uint64_t address,
			  struct register_move *move)
{
	const ZydisDecodedOperand *source = &decoded->operands[1];

	if (source->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		move->source = zydis_address(decoded, source, address);
		move->loads = decoded->info.mnemonic != ZYDIS_MNEMONIC_LEA;
	} else if (source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		move->source.base = zydis_register_number(source->reg.value);
	} else {
		move->source.displacement = source->imm.value.s;
	}
	/* A program that is not position-independent loads addresses as 32-bit constants. */
	return decoded->operands[0].size == 64 || (decoded->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
						   source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
}

static bool decode_move(const struct function_code *function, const struct instruction *instruction,
			struct register_move *move)
{
	struct zydis_instruction decoded;

	if (!zydis_decode(function->bytes + (instruction->address - function->address),
			  instruction->length, &decoded) ||
	    decoded.info.operand_count_visible != 2 ||
	    decoded.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	*move = (struct register_move){
		.source = { .base = REGISTER_NONE, .index = REGISTER_NONE, .scale = 1 },
		.target = zydis_register_number(decoded.operands[0].reg.value),
		.conditional = decoded.info.meta.category == ZYDIS_CATEGORY_CMOV,
	};
	if (move->target >= REGISTER_PC || !decode_source(&decoded, instruction->address, move))
		return false;

	switch (decoded.info.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		move->adds = move->loads;
		if (!move->loads) {
			move->source.index = move->source.base;
			move->source.base = move->target;
		}
		return true;
	case ZYDIS_MNEMONIC_SUB:
		move->source.displacement = (int64_t) - (uint64_t)move->source.displacement;
		move->source.base = move->target;
		return decoded.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	case ZYDIS_MNEMONIC_SHL:
		move->source.index = move->target;
		move->source.scale = 1 << (move->source.displacement & 7);
		move->source.displacement = 0;
		return decoded.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		       decoded.operands[1].imm.value.u < 8;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		return true;
	default:
		return move->conditional;
	}
}

size_t x86_move_decode(const struct function_code *function, const struct instruction *instruction,
		       struct register_move moves[MAX_MOVES])
{
	return decode_move(function, instruction, moves) ? 1 : 0;
}
