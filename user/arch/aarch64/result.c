#include "arch/aarch64/result.h"

#include "arch/aarch64/capstone.h"
#include "arch/aarch64/extensions.h"
#include "arch/aarch64/words.h"

#define READ_THREAD_POINTER 0xd53bd040U /* mrs, from tpidr_el0 to any register */

static struct a64_operand constant(int64_t value)
{
	return (struct a64_operand){ value, REGISTER_NONE, 64,
				     .shift_operation = RECIPE_SHIFT_LEFT };
}

static struct a64_operand whole_register(uint8_t number)
{
	return (struct a64_operand){ 0, number, 64, .shift_operation = RECIPE_SHIFT_LEFT };
}

static struct a64_operand operand_of(const cs_arm64_op *from)
{
	if (from->type == ARM64_OP_IMM)
		return constant((int64_t)((uint64_t)from->imm << from->shift.value % 64));

	struct a64_operand operand = whole_register(capstone_register_number(from->reg));

	operand.bits = 8 * capstone_register_bytes(from);
	if (from->ext != ARM64_EXT_INVALID) {
		operand.bits = 8 << (from->ext - ARM64_EXT_UXTB) % 4;
		operand.is_signed = from->ext >= ARM64_EXT_SXTB;
	}
	operand.shift = from->shift.value;
	if (from->shift.type == ARM64_SFT_LSR)
		operand.shift_operation = RECIPE_SHIFT_RIGHT;
	else if (from->shift.type == ARM64_SFT_ASR)
		operand.shift_operation = RECIPE_SHIFT_RIGHT_SIGNED;
	return operand;
}

static bool has_plain_operands(const cs_arm64 *detail)
{
	for (int i = 0; i < detail->op_count; i++) {
		const cs_arm64_op *operand = &detail->operands[i];

		if ((operand->type != ARM64_OP_IMM && !capstone_is_general(operand)) ||
		    operand->shift.type == ARM64_SFT_ROR)
			return false;
	}
	return true;
}

static bool operate(struct a64_result *result, enum recipe_operation operation)
{
	result->operation = operation;
	return true;
}

/* The result is just the left operand, changed so. */
static bool take_part(struct a64_result *result, int64_t bits, bool is_signed,
		      enum recipe_operation shift_operation, int64_t shift)
{
	result->right = result->left;
	result->left = constant(0);
	result->right.bits = bits;
	result->right.is_signed = is_signed;
	result->right.shift_operation = shift_operation;
	result->right.shift = shift;
	return true;
}

static bool shift(struct a64_result *result, enum recipe_operation operation,
		  const cs_arm64_op *count)
{
	if (count->type == ARM64_OP_IMM)
		return take_part(result, result->left.bits, false, operation, count->imm);
	return operate(result, operation);
}

static bool multiply(struct a64_result *result, const cs_arm64 *detail, bool is_signed)
{
	result->left.is_signed = result->right.is_signed = is_signed;
	if (detail->op_count == 4)
		result->addend = capstone_register_number(detail->operands[3].reg);
	return operate(result, RECIPE_MULTIPLY);
}

static bool decode_arithmetic(const struct capstone_instruction *decoded, struct a64_result *result)
{
	const cs_arm64 *detail = &decoded->detail;
	const cs_arm64_op *third = &detail->operands[2], *fourth = third + 1;
	unsigned int id = decoded->id;

	if (detail->op_count < 2 || !has_plain_operands(detail))
		return false;
	result->left = operand_of(&detail->operands[1]);
	result->right = detail->op_count > 2 ? operand_of(third) : constant(0);
	switch (id) {
	case ARM64_INS_MOVN:
		result->left.constant = ~result->left.constant;
		return true;
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
		result->left.number = REGISTER_PC;
		result->is_page = id == ARM64_INS_ADRP;
		return true;
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
	case ARM64_INS_ADD:
		return true;
	case ARM64_INS_SUB:
		return operate(result, RECIPE_SUBTRACT);
	case ARM64_INS_AND:
		return operate(result, RECIPE_AND);
	case ARM64_INS_ORR:
		return operate(result, a64_is_constant(&result->left) ? RECIPE_ADD : RECIPE_OR);
	case ARM64_INS_EOR:
		return operate(result, RECIPE_XOR);
	case ARM64_INS_LSL:
		return shift(result, RECIPE_SHIFT_LEFT, third);
	case ARM64_INS_LSR:
		return shift(result, RECIPE_SHIFT_RIGHT, third);
	case ARM64_INS_ASR:
		return shift(result, RECIPE_SHIFT_RIGHT_SIGNED, third);
	case ARM64_INS_SXTB:
	case ARM64_INS_UXTB:
		return take_part(result, 8, id == ARM64_INS_SXTB, RECIPE_SHIFT_LEFT, 0);
	case ARM64_INS_SXTH:
	case ARM64_INS_UXTH:
		return take_part(result, 16, id == ARM64_INS_SXTH, RECIPE_SHIFT_LEFT, 0);
	case ARM64_INS_SXTW:
		return take_part(result, 32, true, RECIPE_SHIFT_LEFT, 0);
	case ARM64_INS_SBFIZ:
	case ARM64_INS_UBFIZ:
		return take_part(result, fourth->imm, id == ARM64_INS_SBFIZ, RECIPE_SHIFT_LEFT,
				 third->imm);
	case ARM64_INS_UBFX:
		result->left.shift_operation = RECIPE_SHIFT_RIGHT;
		result->left.shift = third->imm;
		result->right = constant((int64_t)((1UL << fourth->imm % 64) - 1));
		return operate(result, RECIPE_AND);
	case ARM64_INS_MUL:
	case ARM64_INS_MADD:
	case ARM64_INS_UMULL:
	case ARM64_INS_UMADDL:
		return multiply(result, detail, false);
	case ARM64_INS_SMULL:
	case ARM64_INS_SMADDL:
		return multiply(result, detail, true);
	case ARM64_INS_CSEL:
		result->kind = A64_SELECTION;
		return true;
	default:
		return false;
	}
}

static struct a64_result result_for(const cs_arm64_op *target, enum a64_result_kind kind)
{
	return (struct a64_result){ kind, capstone_register_number(target->reg),
				    capstone_register_bytes(target), RECIPE_ADD, REGISTER_NONE };
}

/* What it loads into one register or two, and what it adds to its base. */
static size_t decode_access(const struct capstone_instruction *decoded,
			    const struct instruction *instruction, struct a64_result *results)
{
	const struct memory_access *access = instruction->accesses;
	const cs_arm64_op *operands = decoded->detail.operands;
	const cs_arm64_op *last = operands + decoded->detail.op_count - 1;
	size_t count = 0;

	for (int i = 0; access->op == OP_LOAD && i <= access->paired; i++) {
		struct a64_result *load = &results[count];

		if (!capstone_is_general(&operands[i]))
			break;
		*load = result_for(&operands[i], A64_LOAD);
		load->place = *access;
		load->place.paired = false;
		load->place.bytes >>= access->paired;
		load->place.displacement += (int64_t)i * load->place.bytes;
		load->is_signed = strchr(decoded->mnemonic, 's');
		count += load->target != REGISTER_NONE;
	}
	if (instruction->step || capstone_is_general(last))
		results[count++] = (struct a64_result){
			A64_ARITHMETIC,
			access->base,
			8,
			RECIPE_ADD,
			REGISTER_NONE,
			whole_register(access->base),
			instruction->step ? constant(instruction->step) : operand_of(last),
		};
	return count;
}

size_t a64_results(const struct function_code *function, const struct instruction *instruction,
		   struct a64_result results[MAX_MOVES])
{
	uint32_t word = a64_word(function->bytes + (instruction->address - function->address), 0);
	struct capstone_instruction decoded;

	if (!instruction->writes || instruction->flow != FLOW_NEXT ||
	    a64_decode_extension(word, &(struct instruction){}, NULL) ||
	    !capstone_decode(word, instruction->address, &decoded))
		return 0;
	if (instruction->access_count)
		return decode_access(&decoded, instruction, results);

	bool reads_thread_pointer = (word & ~31U) == READ_THREAD_POINTER;

	*results = result_for(decoded.detail.operands,
			      reads_thread_pointer ? A64_THREAD_POINTER : A64_ARITHMETIC);
	return reads_thread_pointer || decode_arithmetic(&decoded, results) ? 1 : 0;
}

bool a64_result_in(const struct function_code *function, const struct instruction *instruction,
		   uint8_t number, struct a64_result *result)
{
	struct a64_result results[MAX_MOVES];

	for (size_t i = a64_results(function, instruction, results); i-- > 0;) {
		if (results[i].target == number) {
			*result = results[i];
			return true;
		}
	}
	return false;
}
