#include "arch/x86_64/decoder.h"

#include "arch/x86_64/zydis.h"

/* The operand's value times the factor. False if the sum has no room for it. */
static bool add_operand(struct register_sum *sum, const ZydisDecodedOperand *operand,
			int32_t factor)
{
	struct register_term *term = &sum->terms[sum->terms[0].factor != 0];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		sum->constant = (int64_t)(int32_t)operand->imm.value.s * factor;
		return true;
	}
	*term = (struct register_term){ TERM_MEMORY, factor };
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return true;
	term->source = zydis_register_number(operand->reg.value);
	return term->source < REGISTER_PC;
}

static bool add_address(struct register_sum *sum, struct memory_access address)
{
	sum->constant = (int32_t)address.displacement;
	if (address.base < REGISTER_PC)
		sum->terms[0] = (struct register_term){ address.base, 1 };
	if (address.index < REGISTER_PC)
		sum->terms[1] = (struct register_term){ address.index, address.scale };
	return true;
}

bool x86_sum_decode(const struct function_code *function, const struct instruction *instruction,
		    uint8_t number, struct register_sum *sum)
{
	struct zydis_instruction decoded;
	const ZydisDecodedOperand *first = decoded.operands, *second = first + 1;

	*sum = (struct register_sum){};
	if (!zydis_decode(function->bytes + (instruction->address - function->address),
			  instruction->length, &decoded) ||
	    !decoded.info.operand_count || first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    first->size < 32)
		return false;

	switch (decoded.info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return add_operand(sum, second, 1);
	case ZYDIS_MNEMONIC_LEA:
		return add_address(sum, zydis_address(&decoded, second, instruction->address));
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		sum->constant = decoded.info.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		return add_operand(sum, first, 1);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return add_operand(sum, first, 1) &&
		       add_operand(sum, second,
				   decoded.info.mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
	case ZYDIS_MNEMONIC_SHL:
		return second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && second->imm.value.u < 31 &&
		       add_operand(sum, first, 1 << second->imm.value.u);
	case ZYDIS_MNEMONIC_IMUL:
		if (decoded.info.operand_count_visible == 3)
			return add_operand(sum, second, (int32_t)first[2].imm.value.s);
		sum->multiplies = true;
		return decoded.info.operand_count_visible == 2 && add_operand(sum, first, 1) &&
		       add_operand(sum, second, 1);
	default:
		sum->conditional = decoded.info.meta.category == ZYDIS_CATEGORY_CMOV;
		return sum->conditional && add_operand(sum, second, 1);
	}
}
