#include "arch/x86_64/replay.h"

#include "arch/x86_64/registers.h"
#include "arch/x86_64/zydis.h"

#define MAX_HISTORY 32
#define FUEL 32
#define NO_SLOT (-1)

struct replay {
	struct recipe *recipe;
	const struct function_code *function;
	uint64_t ip;
	/* What leads up to the access, latest first. An index into it is an "age". */
	const struct instruction **history;
	int history_count;
	bool upcoming; /* the sample comes before all of that, not after it */
	int fuel;      /* bounds the search in code made to be slow */
};

static int register_before(struct replay *replay, int age, uint8_t number);

static bool same_step(const struct recipe_step *a, const struct recipe_step *b)
{
	return a->constant == b->constant && a->operation == b->operation && a->left == b->left &&
	       a->right == b->right && a->scale == b->scale && a->bytes == b->bytes &&
	       a->is_signed == b->is_signed;
}

/* The slot of the step's result. Steps are shared from `first` on: within one way. */
static int emit(struct replay *replay, struct recipe_step step, int left, int right)
{
	struct recipe *recipe = replay->recipe;
	int first = recipe->way_count ? recipe->ways[recipe->way_count - 1].end_step : 0;

	if (left == NO_SLOT || right == NO_SLOT)
		return NO_SLOT;
	step.left = left;
	step.right = right;
	for (int i = first; i < recipe->step_count; i++)
		if (same_step(&recipe->steps[i], &step))
			return RECIPE_SLOT_RESULTS + i;
	if (recipe->step_count == RECIPE_STEPS)
		return NO_SLOT;
	recipe->steps[recipe->step_count] = step;
	return RECIPE_SLOT_RESULTS + recipe->step_count++;
}

static int emit_cut(struct replay *replay, int slot, int bytes, bool is_signed)
{
	if (bytes == 8)
		return slot;
	return emit(replay, (struct recipe_step){ .bytes = bytes, .is_signed = is_signed }, slot,
		    RECIPE_SLOT_ZERO);
}

/* Applies `step` to the access's address. An age of -1 takes the registers as sampled. */
static int emit_address(struct replay *replay, int age, const struct memory_access *access,
			struct recipe_step step)
{
	int base, index;

	if (access->scattered || access->segment == SEGMENT_OTHER)
		return NO_SLOT;
	if (access->narrow && (step.operation == RECIPE_LOAD || access->segment != SEGMENT_FLAT))
		return NO_SLOT;
	base = register_before(replay, age, access->base);
	index = register_before(replay, age, access->index);
	if (access->segment == SEGMENT_THREAD && base == RECIPE_SLOT_ZERO)
		base = RECIPE_SLOT_THREAD;
	else if (access->segment == SEGMENT_THREAD)
		base = emit(replay, (struct recipe_step){ .scale = 1, .bytes = 8 }, base,
			    RECIPE_SLOT_THREAD);
	step.scale = access->scale;
	step.constant = (int64_t)((uint64_t)access->displacement -
				  (access->base == REGISTER_PC ? replay->ip : 0));
	if (access->narrow)
		step.bytes = MIN(step.bytes, 4);
	return emit(replay, step, base, index);
}

/* Whether memory may have changed since the instruction of this age read it. */
static bool stored_since(const struct replay *replay, int age, const struct memory_access *read)
{
	for (int i = 0; i < age; i++) {
		const struct instruction *later = replay->history[i];
		const struct memory_access *store = &later->accesses[0];

		if (later->access_count == 0 ||
		    (store->op == OP_LOAD && !store->modifies && later->access_count == 1))
			continue;
		/* Two different slots of the stack frame are the one case that is sure. */
		if (store->base != read->base || store->implicit ||
		    (store->base != UNWIND_RSP && store->base != UNWIND_RBP) ||
		    store->index != REGISTER_NONE || read->index != REGISTER_NONE ||
		    (store->displacement < read->displacement + read->bytes &&
		     read->displacement < store->displacement + store->bytes))
			return true;
	}
	return false;
}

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
		return register_before(replay, age, number);
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || replay->upcoming)
		return NO_SLOT;
	access = zydis_address(decoded, operand, replay->history[age]->address);
	if (stored_since(replay, age, &access))
		return NO_SLOT;
	return emit_address(
		replay, age, &access,
		(struct recipe_step){ .operation = RECIPE_LOAD, .bytes = access.bytes });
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
		return emit(replay, step, left, operand_before(replay, age, decoded, right));
	step.constant = right->imm.value.s;
	return emit(replay, step, left, RECIPE_SLOT_ZERO);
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
		slot = emit_cut(replay, slot, from->size / 8, is_signed);
	return is_signed ? emit_cut(replay, slot, decoded->operands[0].size / 8, false) : slot;
}

/* What the instruction of this age left in the register. */
static int register_after(struct replay *replay, int age, uint8_t number)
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
		return emit_address(replay, age, &access,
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

static bool written_since(const struct replay *replay, int age, uint8_t number)
{
	for (; age >= 0; age--)
		if (replay->history[age]->writes & REGISTER_MASK(number))
			return true;
	return false;
}

/* The register that this instruction copied all of `number` into, if the copy is still there. */
static int surviving_copy(const struct replay *replay, int age, uint8_t number)
{
	const struct instruction *copy = replay->history[age];

	if (copy->copied != number || replay->upcoming)
		return NO_SLOT;
	for (int to = 0; to <= UNWIND_R15; to++)
		if (copy->writes == REGISTER_MASK(to) && !written_since(replay, age - 1, to))
			return to;
	return NO_SLOT;
}

/* What the register held when the instruction of this age began. */
static int register_before(struct replay *replay, int age, uint8_t number)
{
	if (number >= REGISTER_PC)
		return number == REGISTER_PC ? RECIPE_SLOT_IP : RECIPE_SLOT_ZERO;
	if (!replay->upcoming && !written_since(replay, age, number))
		return number;
	if (--replay->fuel < 0)
		return NO_SLOT;
	for (int older = age + 1; older < replay->history_count; older++) {
		int copy = surviving_copy(replay, older, number);

		if (copy != NO_SLOT)
			return copy;
		if (replay->history[older]->writes & REGISTER_MASK(number))
			return register_after(replay, older, number);
	}
	return replay->upcoming ? number : NO_SLOT;
}

/* Goes back for as long as there is just one way in. */
static void recall_history(struct replay *replay, const struct instruction *instruction)
{
	while (instruction && instruction->flow != FLOW_CALL &&
	       replay->history_count < MAX_HISTORY) {
		size_t jump_count;
		const struct instruction *const *jumps =
			function_code_jumps_to(replay->function, instruction, &jump_count);
		const struct instruction *above =
			function_code_above(replay->function, instruction);

		replay->history[replay->history_count++] = instruction;
		if (jump_count + !!above != 1 || instruction == replay->function->instructions)
			return;
		instruction = above ?: jumps[0];
	}
}

static int emit_whole_address(struct replay *replay, int age, const struct memory_access *access)
{
	uint8_t step_count = replay->recipe->step_count;
	int slot = emit_address(replay, age, access, (struct recipe_step){ .bytes = 8 });

	/* Equal recipes must have equal bytes. */
	while (slot == NO_SLOT && replay->recipe->step_count > step_count)
		replay->recipe->steps[--replay->recipe->step_count] = (struct recipe_step){};
	return slot;
}

int replay_past(struct recipe *recipe, const struct function_code *function,
		const struct instruction *instruction, uint64_t ip)
{
	const struct instruction *history[MAX_HISTORY];
	struct replay replay = { recipe, function, ip, history, .fuel = FUEL };
	struct memory_access access = instruction->accesses[0];

	/* These move their own base by one element: down for a push, and up for the others. */
	if (instruction->string || (access.implicit && access.base == UNWIND_RSP)) {
		access.displacement = access.implicit && access.op == OP_STORE ? 0 : -access.bytes;
		return emit_whole_address(&replay, -1, &access);
	}
	recall_history(&replay, instruction);
	return replay.history_count ? emit_whole_address(&replay, 0, &access) : NO_SLOT;
}

int replay_upcoming(struct recipe *recipe, const struct function_code *function,
		    const struct instruction **path, int length, uint64_t ip)
{
	struct replay replay = {
		recipe, function, ip, path, length, .upcoming = true, .fuel = FUEL
	};

	return length ? emit_whole_address(&replay, 0, &path[0]->accesses[0]) : NO_SLOT;
}
