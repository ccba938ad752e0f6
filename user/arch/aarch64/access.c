#include "arch/aarch64/decoder.h"

#include "arch/aarch64/capstone.h"
#include "arch/aarch64/extensions.h"
#include "arch/aarch64/words.h"
#include "recipe.h"

#define ZERO_BLOCK 0xd50b7420U /* dc zva, with any register */
#define ZERO_BLOCK_BYTES 64    /* on nearly all CPUs */
#define FIRST_ALWAYS_CONDITION 14

/* Of ld1 to ld4 and their stores, for each register of the list. */
static uint16_t vector_bytes(uint32_t word)
{
	uint32_t kind = a64_field(word, 14, 2), size = a64_field(word, 10, 2);

	if (!a64_field(word, 24, 1))
		return 8 << a64_field(word, 30, 1);
	if (kind == 3)
		return 1 << size;
	return 1 << (kind == 2 ? 2 + size % 2 : kind);
}

static uint16_t element_bytes(uint32_t word, const struct capstone_instruction *decoded,
			      const cs_arm64_op *data)
{
	if (g_ascii_isdigit(decoded->mnemonic[2]))
		return vector_bytes(word);
	if (g_str_has_suffix(decoded->mnemonic, "b") || data->type != ARM64_OP_REG)
		return 1;
	if (g_str_has_suffix(decoded->mnemonic, "h"))
		return 2;
	return g_str_has_suffix(decoded->mnemonic, "sw") ? 4 : capstone_register_bytes(data);
}

static struct memory_access place_of(const cs_arm64_op *operand)
{
	if (operand->type != ARM64_OP_MEM)
		return (struct memory_access){ operand->imm, .base = REGISTER_PC,
					       .index = REGISTER_NONE };

	struct memory_access place = {
		.displacement = operand->mem.disp,
		.base = capstone_register_number(operand->mem.base),
		.index = capstone_register_number(operand->mem.index),
		.scale = 1 << (operand->shift.value % 8),
	};

	if (operand->ext == ARM64_EXT_UXTW || operand->ext == ARM64_EXT_SXTW)
		place.index_form =
			operand->ext == ARM64_EXT_SXTW ? INDEX_SIGNED_32 : INDEX_UNSIGNED_32;
	return place;
}

static uint32_t mask_of(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? REGISTER_MASK(capstone_register_number(operand->reg))
					     : 0;
}

static void note_step(struct instruction *instruction, uint8_t number, int64_t step)
{
	instruction->stepped = number;
	instruction->step = (int16_t)(step == (int16_t)step ? step : 0);
}

/* The operands are the data, the place, and perhaps what is then added to the base. */
static void decode_access(uint32_t word, const struct capstone_instruction *decoded,
			  struct instruction *instruction)
{
	const cs_arm64_op *first = decoded->detail.operands;
	const cs_arm64_op *last = first + decoded->detail.op_count - 1, *place = first;
	struct memory_access *access = instruction->accesses;
	bool stores = decoded->mnemonic[0] == 's', is_exclusive = strchr(decoded->mnemonic, 'x');

	while (place < last && place->type != ARM64_OP_MEM)
		place++;
	if (stores && is_exclusive)
		instruction->writes = mask_of(first++);
	for (const cs_arm64_op *data = first; !stores && data < place; data++)
		instruction->writes |= mask_of(data);

	instruction->access_count = 1;
	*access = place_of(place);
	access->op = stores ? OP_STORE : OP_LOAD;
	access->bytes = element_bytes(word, decoded, first) * MAX(place - first, 1);
	access->paired = place - first == 2 && capstone_is_general(first);
	access->locked = is_exclusive;
	if (place == last && !g_str_has_suffix(decoded->operand_text, "!"))
		return;
	if (!(instruction->writes & REGISTER_MASK(access->base)) && last->type != ARM64_OP_REG)
		note_step(instruction, access->base,
			  place == last ? access->displacement : last->imm);
	instruction->writes |= REGISTER_MASK(access->base);
	access->implicit = access->base == A64_STACK_POINTER;
}

static void decode_zeroing(uint32_t word, struct instruction *instruction)
{
	uint8_t base = a64_field(word, 0, 5);

	instruction->access_count = 1;
	instruction->accesses[0] =
		(struct memory_access){ .bytes = ZERO_BLOCK_BYTES,
					.base = base == A64_STACK_POINTER ? REGISTER_NONE : base,
					.index = REGISTER_NONE,
					.op = OP_STORE };
}

/* The zero register is no slot that a way can test. */
static void test_register(struct instruction *instruction, const cs_arm64_op *operand,
			  uint8_t if_zero, bool is_opposite)
{
	instruction->flow = FLOW_BRANCH;
	if (mask_of(operand)) {
		instruction->tested = capstone_register_number(operand->reg);
		instruction->condition = if_zero + is_opposite;
	}
}

/* False if it always goes on to the next. */
static bool decode_flow(const struct capstone_instruction *decoded, struct instruction *instruction)
{
	const cs_arm64 *detail = &decoded->detail;
	const cs_arm64_op *first = detail->operands;
	unsigned int condition = detail->cc - ARM64_CC_EQ;

	switch (decoded->id) {
	case ARM64_INS_B:
		instruction->flow = condition < FIRST_ALWAYS_CONDITION ? FLOW_BRANCH : FLOW_JUMP;
		instruction->condition =
			instruction->flow == FLOW_BRANCH ? condition : NO_CONDITION;
		break;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
		test_register(instruction, first,
			      capstone_register_bytes(first) == 8 ? RECIPE_IF_ZERO
								  : RECIPE_IF_LOW_HALF_ZERO,
			      decoded->id == ARM64_INS_CBNZ);
		break;
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		test_register(instruction, first, RECIPE_IF_BIT_CLEAR + 2 * first[1].imm,
			      decoded->id == ARM64_INS_TBNZ);
		break;
	case ARM64_INS_BL:
		instruction->flow = FLOW_CALL;
		break;
	case ARM64_INS_BLR:
	case ARM64_INS_SVC:
	case ARM64_INS_HVC:
	case ARM64_INS_SMC:
		instruction->flow = FLOW_CALL;
		return true;
	case ARM64_INS_BR:
		instruction->flow = FLOW_JUMP;
		return true;
	case ARM64_INS_RET:
	case ARM64_INS_ERET:
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
		instruction->flow = FLOW_END;
		return true;
	default:
		return false;
	}
	instruction->target = first[detail->op_count - 1].imm;
	return true;
}

/* Capstone 4's own marks of what is written are often wrong. */
static bool writes_first_operand(unsigned int id)
{
	static const unsigned int only_read[] = { ARM64_INS_CMP,  ARM64_INS_CMN,  ARM64_INS_TST,
						  ARM64_INS_CCMP, ARM64_INS_CCMN, ARM64_INS_MSR,
						  ARM64_INS_DC,	  ARM64_INS_IC,	  ARM64_INS_AT,
						  ARM64_INS_TLBI };

	for (size_t i = 0; i < G_N_ELEMENTS(only_read); i++)
		if (id == only_read[i])
			return false;
	return true;
}

static void decode_arithmetic(const struct capstone_instruction *decoded,
			      struct instruction *instruction)
{
	const cs_arm64_op *to = decoded->detail.operands, *from = to + 1, *added = to + 2;

	instruction->is_padding = decoded->id == ARM64_INS_NOP;
	if (!decoded->detail.op_count || !writes_first_operand(decoded->id))
		return;
	instruction->writes = mask_of(to);
	if (!instruction->writes || capstone_register_bytes(to) != 8 || !mask_of(from))
		return;
	if (decoded->id == ARM64_INS_MOV)
		instruction->copied = capstone_register_number(from->reg);
	if ((decoded->id == ARM64_INS_ADD || decoded->id == ARM64_INS_SUB) &&
	    from->reg == to->reg && added->type == ARM64_OP_IMM && !added->shift.value)
		note_step(instruction, capstone_register_number(to->reg),
			  decoded->id == ARM64_INS_ADD ? added->imm : -added->imm);
}

static bool is_access(const struct capstone_instruction *decoded)
{
	return decoded->detail.op_count && (g_str_has_prefix(decoded->mnemonic, "ld") ||
					    g_str_has_prefix(decoded->mnemonic, "st") ||
					    g_str_has_prefix(decoded->mnemonic, "prf"));
}

/* Any word is an instruction, if only an unknown one, so that the code after it is decoded too. */
bool a64_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct instruction *instruction)
{
	struct capstone_instruction decoded;

	if (size < A64_BYTES || !capstone_is_loaded())
		return false;

	uint32_t word = a64_word(bytes, 0);

	*instruction = (struct instruction){ .address = address,
					     .length = A64_BYTES,
					     .condition = NO_CONDITION,
					     .copied = REGISTER_NONE };
	if ((word & ~31U) == ZERO_BLOCK) {
		decode_zeroing(word, instruction);
	} else if (!a64_decode_extension(word, instruction, NULL)) {
		if (!capstone_decode(word, address, &decoded))
			a64_decode_unknown(word, instruction, NULL);
		else if (is_access(&decoded))
			decode_access(word, &decoded, instruction);
		else if (!decode_flow(&decoded, instruction))
			decode_arithmetic(&decoded, instruction);
	}
	if (instruction->flow == FLOW_CALL)
		instruction->writes = ~A64_KEPT_BY_CALLS;
	return true;
}
