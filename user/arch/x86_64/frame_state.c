#include "arch/x86_64/frame_state.h"

#include "arch/x86_64/registers.h"
#include "arch/x86_64/zydis.h"
#include "unwind/rows.h"

static uint64_t rule_of(const struct frame_state *state)
{
	if (state->is_root)
		return RULE_ROOT;
	if (state->has_pointer)
		return UNWIND_RULE(UNWIND_OFFSET, UNWIND_RBP, state->word_bytes * state->fp_slot,
				   state->fp_slot, state->second_slot);
	if (!state->height)
		return RULE_NONE;
	return UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, state->height, state->fp_slot,
			   state->second_slot);
}

static struct frame_state state_of_rule(uint64_t rule, uint8_t word_bytes)
{
	return (struct frame_state){
		.height = UNWIND_ROW_BASE(rule) == UNWIND_RSP ? UNWIND_ROW_OFFSET(rule) : 0,
		.has_pointer = UNWIND_ROW_BASE(rule) == UNWIND_RBP,
		.is_root = rule == RULE_ROOT,
		.fp_slot = UNWIND_ROW_FP_SLOT(rule),
		.second_slot = UNWIND_ROW_SECOND_SLOT(rule),
		.word_bytes = word_bytes,
	};
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_PADDING;
	case ZYDIS_MNEMONIC_CALL:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSTRUCTION_TRAP;
	case ZYDIS_MNEMONIC_JMP:
		if (decoded->raw.imm[0].is_relative)
			return INSTRUCTION_JUMP;
		/* Through a fixed place, which in 64-bit code is relative to rip. */
		return decoded->raw.modrm.mod == 0 && decoded->raw.modrm.rm == 5
			       ? INSTRUCTION_JUMP_BY_GOT
			       : INSTRUCTION_JUMP_COMPUTED;
	default:
		return decoded->raw.imm[0].is_relative ? INSTRUCTION_BRANCH : INSTRUCTION_PLAIN;
	}
}

static bool is_part_of(const ZydisDecodedOperand *operand, enum unwind_register name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       zydis_register_number(operand->reg.value) == name;
}

static bool is_register(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
			enum unwind_register name)
{
	return is_part_of(operand, name) && operand->size == decoded->stack_width;
}

static bool writes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
		   enum unwind_register name)
{
	for (int i = 0; i < decoded->operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    is_part_of(&operands[i], name))
			return true;
	return false;
}

/* The height after an instruction that writes rsp. 0 is not known, and below 0 is impossible. */
static int64_t height_after(const ZydisDecodedInstruction *decoded,
			    const ZydisDecodedOperand *operands, const struct frame_state *state)
{
	const ZydisDecodedOperand *source = &operands[1];
	int64_t by_rbp = state->has_pointer ? state->word_bytes * state->fp_slot : 0;
	int64_t from = state->height, change;
	bool to_rsp = is_register(decoded, &operands[0], UNWIND_RSP);

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		change = decoded->operand_width / 8;
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		/* A frame pointer is popped from where it points, however rsp got there. */
		if (!from && is_register(decoded, &operands[0], UNWIND_RBP))
			from = by_rbp;
		from = to_rsp ? 0 : from;
		change = -decoded->operand_width / 8;
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		from = by_rbp;
		change = -state->word_bytes;
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (!to_rsp || source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return 0;
		change = source->imm.value.s * (decoded->mnemonic == ZYDIS_MNEMONIC_SUB ? 1 : -1);
		break;
	case ZYDIS_MNEMONIC_MOV:
		return to_rsp && is_register(decoded, source, UNWIND_RBP) ? by_rbp : 0;
	case ZYDIS_MNEMONIC_LEA:
		if (!to_rsp || source->mem.index != ZYDIS_REGISTER_NONE ||
		    decoded->address_width != decoded->stack_width)
			return 0;
		if (zydis_register_number(source->mem.base) != UNWIND_RSP)
			from = zydis_register_number(source->mem.base) == UNWIND_RBP ? by_rbp : 0;
		change = -source->mem.disp.value;
		break;
	default:
		return 0;
	}
	if (!from)
		return 0;
	return from + change < state->word_bytes || from + change > UNWIND_MAX_OFFSET
		       ? -1
		       : from + change;
}

/* Follows rbp or rbx. The state has the new height already. */
static uint8_t slot_after(uint8_t slot, bool is_pushed, bool is_written,
			  const struct frame_state *state)
{
	int32_t height = state->height;

	if (slot == UNWIND_SLOT_SAME && is_pushed)
		return rule_slot_below_cfa(height, state->word_bytes);
	if (slot == UNWIND_SLOT_SAME)
		return is_written ? UNWIND_SLOT_LOST : slot;
	/* A function that gives the slot up has restored the register. */
	return slot != UNWIND_SLOT_LOST && height && state->word_bytes * slot > height
		       ? UNWIND_SLOT_SAME
		       : slot;
}

static bool apply(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
		  struct frame_state *state)
{
	bool is_push = decoded->mnemonic == ZYDIS_MNEMONIC_PUSH;
	bool writes_rbp = writes(decoded, operands, UNWIND_RBP);

	/* The ABI marks the outermost frame by clearing rbp without saving it. */
	if (writes_rbp && decoded->mnemonic == ZYDIS_MNEMONIC_XOR &&
	    state->fp_slot == UNWIND_SLOT_SAME && is_part_of(&operands[1], UNWIND_RBP))
		state->is_root = true;
	if (state->is_root)
		return true;
	if (writes(decoded, operands, UNWIND_RSP)) {
		state->height = height_after(decoded, operands, state);
		if (state->height < 0)
			return false;
	}
	if (writes_rbp)
		state->has_pointer = decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
				     is_register(decoded, &operands[1], UNWIND_RSP) &&
				     state->height &&
				     state->height == state->word_bytes * state->fp_slot &&
				     state->fp_slot != UNWIND_SLOT_LOST;
	state->fp_slot =
		slot_after(state->fp_slot, is_push && is_register(decoded, operands, UNWIND_RBP),
			   writes_rbp, state);
	state->second_slot = slot_after(state->second_slot,
					is_push && is_register(decoded, operands, UNWIND_RBX),
					writes(decoded, operands, UNWIND_RBX), state);
	state->has_pointer &= state->fp_slot != UNWIND_SLOT_SAME;
	return true;
}

static bool step(const uint8_t *code, size_t size, uint8_t word_bytes, struct outline *instruction,
		 struct frame_state *state)
{
	struct zydis_instruction decoded;
	const ZydisDecodedInstruction *info = &decoded.info;

	if (!zydis_decode_start(code, size, word_bytes, &decoded))
		return false;
	*instruction = (struct outline){
		.kind = kind_of(info),
		.size = info->length,
		.has_target = info->raw.imm[0].is_relative,
		.is_system_call = info->mnemonic == ZYDIS_MNEMONIC_SYSCALL,
		.displacement = info->raw.imm[0].value.s,
	};
	/* Of the others, a call leaves the frame as it was, and the rest do not touch it. */
	if (!state || instruction->kind != INSTRUCTION_PLAIN || !info->operand_count)
		return true;
	return zydis_decode_operands(&decoded) && apply(info, decoded.operands, state);
}

const struct frame_reader x86_64_frames = {
	{ 8, .word_bytes = 8 }, 1, step, rule_of, state_of_rule
};
const struct frame_reader i386_frames = { { 4, .word_bytes = 4 }, 1, step, rule_of, state_of_rule };
