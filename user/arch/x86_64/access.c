#include "arch/x86_64/decoder.h"

#include <glib.h>

#include "arch/x86_64/registers.h"
#include "arch/x86_64/zydis.h"

#define CALLER_SAVED                                                                               \
	(REGISTER_MASK(UNWIND_RAX) | REGISTER_MASK(UNWIND_RDX) | REGISTER_MASK(UNWIND_RCX) |       \
	 REGISTER_MASK(UNWIND_RSI) | REGISTER_MASK(UNWIND_RDI) | 0xf << UNWIND_R8)

/* These name an address, and neither fetch its line for a result nor store there. */
static bool only_names_memory(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
		return true;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static void add_access(struct instruction *instruction, const struct zydis_instruction *decoded,
		       const ZydisDecodedOperand *operand)
{
	struct memory_access access = zydis_address(decoded, operand, instruction->address);
	bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	struct memory_access *first = &instruction->accesses[0];

	if (!reads && !writes)
		return;
	access.op = reads ? OP_LOAD : OP_STORE;
	access.modifies = reads && writes;
	access.locked = decoded->info.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			decoded->info.mnemonic == ZYDIS_MNEMONIC_XCHG;
	access.implicit = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
			  (access.base == UNWIND_RSP || access.base == UNWIND_RBP);
	/* xlat adds al, which no index can say. */
	access.scattered |= decoded->info.mnemonic == ZYDIS_MNEMONIC_XLAT;
	if (access.implicit && writes)
		access.displacement -= access.bytes;

	if (instruction->access_count == 0) {
		*first = access;
		instruction->access_count = 1;
	} else if (instruction->string) {
		bool swap = first->op == OP_STORE;

		instruction->accesses[1] = swap ? *first : access;
		*first = swap ? access : *first;
		instruction->access_count = 2;
	}
}

static enum control_flow flow_of(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_END;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       info->mnemonic == ZYDIS_MNEMONIC_HLT ||
				       info->mnemonic == ZYDIS_MNEMONIC_INT3
			       ? FLOW_END
			       : FLOW_NEXT;
	}
}

static uint8_t condition_of(const ZydisDecodedInstruction *info)
{
	uint8_t row = info->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;

	return info->meta.category == ZYDIS_CATEGORY_COND_BR && (info->opcode & 0xf0) == row
		       ? info->opcode & 0xf
		       : NO_CONDITION;
}

static bool can_fuse(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST ||
	       mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
	       mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_OR ||
	       mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_INC ||
	       mnemonic == ZYDIS_MNEMONIC_DEC;
}

static uint8_t register_copied(const struct zydis_instruction *decoded)
{
	const ZydisDecodedOperand *from = &decoded->operands[1];

	if (decoded->info.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    from->type != ZYDIS_OPERAND_TYPE_REGISTER || from->size != 64)
		return REGISTER_NONE;
	return zydis_register_number(from->reg.value);
}

/* These move their own base by one element: down for a push, and up for the others. */
static void note_step(struct instruction *instruction)
{
	const struct memory_access *access = instruction->accesses;

	if (instruction->string || (access->implicit && access->base == UNWIND_RSP)) {
		instruction->stepped = access->base;
		instruction->step =
			access->implicit && access->op == OP_STORE ? -access->bytes : access->bytes;
	}
}

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct instruction *instruction)
{
	struct zydis_instruction decoded;
	const ZydisDecodedInstruction *info = &decoded.info;

	if (!zydis_decode(bytes, size, &decoded))
		return false;
	*instruction = (struct instruction){
		.address = address,
		.length = info->length,
		.flow = flow_of(info),
		.condition = condition_of(info),
		.string = info->meta.category == ZYDIS_CATEGORY_STRINGOP,
		.repeats = info->attributes &
			   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE),
		.fuses = can_fuse(info->mnemonic),
		.copied = register_copied(&decoded),
		.is_padding = info->mnemonic == ZYDIS_MNEMONIC_NOP,
	};
	for (int i = 0; i < info->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !only_names_memory(info))
			add_access(instruction, &decoded, operand);
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			instruction->target = address + info->length + operand->imm.value.u;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			instruction->writes |=
				REGISTER_MASK(zydis_register_number(operand->reg.value));
	}
	if (instruction->flow == FLOW_CALL)
		instruction->writes = CALLER_SAVED;
	for (int i = 0; instruction->string && i < instruction->access_count; i++)
		instruction->writes |= REGISTER_MASK(instruction->accesses[i].base);
	note_step(instruction);
	return true;
}
