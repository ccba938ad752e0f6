#include "unwind/cfi_program.h"

#include <dwarf.h>

#define MAX_REMEMBERED 16

enum place {
	PLACE_SAME,
	PLACE_UNDEFINED,
	PLACE_BY_CFA, /* saved at CFA + value */
	PLACE_PUSHED, /* the same, and not in the red zone below the stack pointer */
	PLACE_BY_FP,  /* saved at the frame pointer + value */
	PLACE_REGISTER,
	PLACE_OTHER,
};

struct column {
	enum place place;
	int64_t value;
};

struct frame {
	enum unwind_kind kind;
	uint8_t base; /* a register of a walk, or UNWIND_REGISTERS */
	int64_t offset;
	bool was_realigned;
	struct column second, fp, sp, return_address;
};

struct machine {
	const struct arch_unwinding *arch;
	const struct cfi_common *common;
	struct cursor program;
	struct frame frame, initial;
	struct frame *remembered;
	unsigned int depth;
};

static uint8_t register_of(const struct arch_unwinding *arch, uint64_t column)
{
	const uint8_t *found = column < NO_REGISTER_NUMBER
				       ? memchr(arch->columns, (int)column, UNWIND_REGISTERS)
				       : NULL;

	return found ? found - arch->columns : UNWIND_REGISTERS;
}

static bool has_link_register(const struct arch_unwinding *arch)
{
	return arch->columns[arch->second_register] == arch->return_column;
}

static struct column *column_of(const struct arch_unwinding *arch, struct frame *frame,
				uint64_t number)
{
	if (number == arch->columns[arch->second_register])
		return &frame->second;
	if (number == arch->columns[arch->frame_pointer])
		return &frame->fp;
	if (number == arch->columns[arch->stack_pointer])
		return &frame->sp;
	return number == arch->return_column ? &frame->return_address : NULL;
}

static bool is_by_sp(const struct machine *machine)
{
	return machine->frame.kind == UNWIND_OFFSET &&
	       machine->frame.base == machine->arch->stack_pointer;
}

static int64_t above_base(const struct machine *machine, int64_t from_cfa)
{
	return (int64_t)((uint64_t)machine->frame.offset + from_cfa);
}

static bool is_below_sp(const struct machine *machine, int64_t from_cfa)
{
	return is_by_sp(machine) && above_base(machine, from_cfa) < 0;
}

static uint8_t slot_by_cfa(const struct machine *machine, int64_t from_cfa)
{
	uint8_t word = machine->arch->word_bytes;
	uint8_t slot = rule_slot_below_cfa(-(uint64_t)from_cfa, word);

	if (slot < UNWIND_SLOT_BY_BASE || !has_link_register(machine->arch))
		return slot;
	return machine->frame.kind == UNWIND_OFFSET
		       ? rule_slot_in_linked_frame(-(uint64_t)from_cfa, machine->frame.offset, word)
		       : UNWIND_SLOT_LOST;
}

static uint8_t slot_of(const struct machine *machine, const struct column *column)
{
	const struct frame *frame = &machine->frame;

	switch (column->place) {
	case PLACE_SAME:
		return UNWIND_SLOT_SAME;
	case PLACE_BY_CFA:
		return slot_by_cfa(machine, column->value);
	case PLACE_PUSHED:
		/* Compilers do not record a pop, and a copy of the stack ends at the stack pointer.
		 */
		return is_below_sp(machine, column->value) ? UNWIND_SLOT_SAME
							   : slot_by_cfa(machine, column->value);
	case PLACE_BY_FP:
		/* Nor that a realigned frame has been left. */
		if (is_by_sp(machine))
			return UNWIND_SLOT_SAME;
		/* So in its epilogue, the frame pointer may be either frame's. */
		if (frame->kind == UNWIND_OFFSET && frame->was_realigned)
			return UNWIND_SLOT_LOST;
		if (!column->value)
			return UNWIND_SLOT_BY_FP;
		return MIN(UNWIND_SLOT_BY_FP + rule_slot_below_cfa(-(uint64_t)column->value,
								   machine->arch->word_bytes),
			   UNWIND_SLOT_LOST);
	default:
		return UNWIND_SLOT_LOST;
	}
}

/* Either the CFA is read from the place of the old stack pointer, or its column gives that. */
static uint64_t signal_rule_of(const struct machine *machine)
{
	const struct frame *frame = &machine->frame;

	if (frame->base != machine->arch->stack_pointer)
		return RULE_UNSUPPORTED;
	if (frame->kind == UNWIND_DEREF)
		return machine->arch->signal_rule(frame->offset);
	if (frame->kind == UNWIND_OFFSET && frame->sp.place == PLACE_PUSHED)
		return machine->arch->signal_rule(above_base(machine, frame->sp.value));
	return RULE_UNSUPPORTED;
}

/* For a function that has made its frame, whatever its size and base. Else RULE_NONE. */
static uint64_t back_chain_rule_of(const struct machine *machine)
{
	const struct arch_unwinding *arch = machine->arch;
	const struct frame *frame = &machine->frame;
	const struct column *caller = &frame->second;
	bool has_other_base = frame->kind == UNWIND_OFFSET && frame->base >= UNWIND_REGISTERS;

	if (!arch->back_chain_return_slot ||
	    !(has_other_base || (is_by_sp(machine) && frame->offset)))
		return RULE_NONE;
	if (caller->place == PLACE_SAME && has_other_base)
		return UNWIND_RULE(UNWIND_DEREF, arch->stack_pointer, 0, 0, UNWIND_SLOT_SAME);
	return caller->place == PLACE_PUSHED && caller->value == arch->back_chain_return_slot
		       ? RULE_FRAME_POINTER
		       : RULE_NONE;
}

static uint64_t rule_of(const struct machine *machine)
{
	const struct arch_unwinding *arch = machine->arch;
	const struct frame *frame = &machine->frame;
	const struct column *caller =
		has_link_register(arch) ? &frame->second : &frame->return_address;
	bool is_saved = caller->place == PLACE_BY_CFA || caller->place == PLACE_PUSHED;
	enum unwind_kind kind = frame->kind;
	uint8_t base = frame->base;

	if (caller->place == PLACE_UNDEFINED)
		return RULE_ROOT;
	if (machine->common->is_signal_frame && signal_rule_of(machine) != RULE_UNSUPPORTED)
		return signal_rule_of(machine);
	if (back_chain_rule_of(machine) != RULE_NONE)
		return back_chain_rule_of(machine);
	if (kind == UNWIND_UNSUPPORTED || base >= UNWIND_REGISTERS ||
	    frame->offset > UNWIND_MAX_OFFSET || frame->offset < -UNWIND_MAX_OFFSET ||
	    frame->sp.place != PLACE_SAME)
		return RULE_UNSUPPORTED;
	/* Some assembly counts its pushes with the wrong sign. */
	if (is_saved && is_below_sp(machine, caller->value) && !has_link_register(arch))
		return RULE_UNSUPPORTED;
	if (caller->place == PLACE_REGISTER && is_by_sp(machine) &&
	    register_of(arch, caller->value) < UNWIND_REGISTERS) {
		kind = UNWIND_IN_REGISTER;
		base = register_of(arch, caller->value);
	} else if (has_link_register(arch) ? slot_of(machine, caller) == UNWIND_SLOT_LOST
					   : !is_saved || caller->value != -arch->word_bytes) {
		return RULE_UNSUPPORTED;
	}
	return UNWIND_RULE(kind, base, frame->offset, slot_of(machine, &frame->fp),
			   slot_of(machine, &frame->second));
}

static bool take_bytes(struct cursor *cursor, const uint8_t *bytes, size_t size)
{
	return cursor->left >= size && !memcmp(cursor->at, bytes, size) &&
	       cursor_take(cursor, size);
}

#define TAKE(cursor, ...)                                                                          \
	take_bytes(cursor, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* Knows the expressions that compilers, linkers, C libraries and OpenSSL write. */
static void set_cfa_expression(struct machine *machine, struct cursor code)
{
	const struct arch_unwinding *arch = machine->arch;
	struct frame *frame = &machine->frame;

	frame->base = register_of(arch, (uint8_t)(cursor_u8(&code) - DW_OP_breg0));
	frame->offset = cursor_sleb128(&code);
	frame->kind = UNWIND_OFFSET;
	if (TAKE(&code, DW_OP_deref, DW_OP_plus_uconst, 8)) {
		frame->kind = UNWIND_DEREF_PLUS_8;
	} else if (TAKE(&code, DW_OP_deref)) {
		frame->kind = UNWIND_DEREF;
		frame->was_realigned = frame->base == arch->frame_pointer;
	} else if (frame->base == arch->stack_pointer && frame->offset == arch->word_bytes &&
		   TAKE(&code, DW_OP_breg0 + arch->return_column, 0, DW_OP_lit15, DW_OP_and)) {
		frame->offset = cursor_u8(&code) - DW_OP_lit0;
		frame->kind = UNWIND_PLT;
		if (frame->offset < 0 || frame->offset > 31 ||
		    !TAKE(&code, DW_OP_ge, DW_OP_lit0 + __builtin_ctz(arch->word_bytes), DW_OP_shl,
			  DW_OP_plus))
			code.failed = true;
	}
	if (code.left || code.failed)
		frame->kind = UNWIND_UNSUPPORTED;
}

static void set_column(struct machine *machine, uint64_t number, enum place place, int64_t value)
{
	struct column *column = column_of(machine->arch, &machine->frame, number);

	if (place == PLACE_BY_CFA && !is_below_sp(machine, value))
		place = PLACE_PUSHED;
	if (place == PLACE_REGISTER && (uint64_t)value == number)
		place = PLACE_SAME;
	if (column)
		*column = (struct column){ place, value };
}

static void restore_column(struct machine *machine, uint64_t number)
{
	struct column *column = column_of(machine->arch, &machine->frame, number);

	if (column)
		*column = *column_of(machine->arch, &machine->initial, number);
}

static int64_t read_factored(struct machine *machine, bool is_signed)
{
	return cursor_leb128(&machine->program, is_signed) * machine->common->data_factor;
}

static struct cursor read_block(struct cursor *program)
{
	return cursor_split(program, cursor_uleb128(program));
}

/* The instructions whose first operand is the register that they describe. */
static bool run_register_instruction(struct machine *machine, uint8_t opcode)
{
	const struct arch_unwinding *arch = machine->arch;
	struct cursor *program = &machine->program;
	uint64_t number = cursor_uleb128(program);
	struct cursor code;
	int64_t value;
	bool plain;

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		value = read_factored(machine, opcode == DW_CFA_offset_extended_sf);
		set_column(machine, number, PLACE_BY_CFA, value);
		return true;
	case DW_CFA_restore_extended:
		restore_column(machine, number);
		return true;
	case DW_CFA_undefined:
		set_column(machine, number, PLACE_UNDEFINED, 0);
		return true;
	case DW_CFA_same_value:
		set_column(machine, number, PLACE_SAME, 0);
		return true;
	case DW_CFA_register:
		set_column(machine, number, PLACE_REGISTER, (int64_t)cursor_uleb128(program));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		plain = !read_factored(machine, true) &&
			number == arch->columns[arch->stack_pointer];
		set_column(machine, number, plain ? PLACE_SAME : PLACE_OTHER, 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		code = read_block(program);
		plain = opcode == DW_CFA_expression &&
			TAKE(&code, DW_OP_breg0 + arch->columns[arch->frame_pointer]);
		value = cursor_sleb128(&code);
		plain = plain && !code.left && !code.failed;
		set_column(machine, number, plain ? PLACE_BY_FP : PLACE_OTHER, value);
		return true;
	default:
		return false;
	}
}

/* Any instruction but those that advance. */
static bool run_instruction(struct machine *machine, uint8_t opcode)
{
	struct cursor *program = &machine->program;
	struct frame *frame = &machine->frame;

	switch (opcode & 0xc0 ?: opcode) {
	case DW_CFA_nop:
	/* Every return address is stripped, signed or not. */
	case DW_CFA_AARCH64_negate_ra_state:
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(program);
		return true;
	case DW_CFA_offset:
		set_column(machine, opcode & 0x3f, PLACE_BY_CFA, read_factored(machine, false));
		return true;
	case DW_CFA_restore:
		restore_column(machine, opcode & 0x3f);
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = *frame;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		*frame = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		frame->kind = UNWIND_OFFSET;
		frame->base = register_of(machine->arch, cursor_uleb128(program));
		frame->offset = opcode == DW_CFA_def_cfa ? (int64_t)cursor_uleb128(program)
							 : read_factored(machine, true);
		return true;
	/* After an expression these two are not defined. */
	case DW_CFA_def_cfa_register:
		frame->base = register_of(machine->arch, cursor_uleb128(program));
		frame->kind = frame->kind == UNWIND_OFFSET ? UNWIND_OFFSET : UNWIND_UNSUPPORTED;
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		frame->offset = opcode == DW_CFA_def_cfa_offset ? (int64_t)cursor_uleb128(program)
								: read_factored(machine, true);
		frame->kind = frame->kind == UNWIND_OFFSET ? UNWIND_OFFSET : UNWIND_UNSUPPORTED;
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(machine, read_block(program));
		return true;
	default:
		return run_register_instruction(machine, opcode);
	}
}

/* Runs until the rules of one row are complete, and gives the number of code units it covers. */
static uint64_t run_to_advance(struct machine *machine)
{
	struct cursor *program = &machine->program;

	while (program->left && !program->failed) {
		uint8_t opcode = cursor_u8(program);

		if ((opcode & 0xc0) == DW_CFA_advance_loc)
			return opcode & 0x3f;
		if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
			return cursor_number(program, 1U << (opcode - DW_CFA_advance_loc1));
		if (!run_instruction(machine, opcode))
			program->failed = true;
	}
	return UINT32_MAX;
}

/* Runs the CIE's program. If that is unsound, the function's own fails. */
static void start(struct machine *machine, const struct cfi *cfi, struct cursor program,
		  struct frame remembered[MAX_REMEMBERED])
{
	const struct cfi_common *common = &cfi->common;

	*machine = (struct machine){
		.arch = cfi->arch,
		.common = common,
		.program = common->program,
		.frame.kind = UNWIND_UNSUPPORTED,
		.remembered = remembered,
	};
	if (run_to_advance(machine) != UINT32_MAX || machine->program.failed ||
	    !common->code_factor || common->code_factor > UINT16_MAX)
		program.failed = true;
	machine->initial = machine->frame;
	machine->program = program;
}

void cfi_program_run(const struct cfi *cfi, struct cursor program,
		     const struct cfi_function *function, struct rows *rows)
{
	struct frame remembered[MAX_REMEMBERED];
	struct machine machine;
	uint64_t done = 0;

	start(&machine, cfi, program, remembered);
	while (done < function->size) {
		uint64_t units = run_to_advance(&machine), rule;

		if (machine.program.failed) {
			rows_add(rows, function->start + done, RULE_UNSUPPORTED);
			return;
		}
		rule = rule_of(&machine);
		rows_add(rows, function->start + done,
			 cfi->arch->mend_rule ? cfi->arch->mend_rule(rule) : rule);
		done += units * cfi->common.code_factor;
	}
}

uint64_t cfi_program_body_rule(const struct cfi *cfi, struct cursor program)
{
	struct frame remembered[MAX_REMEMBERED];
	struct machine machine;
	uint64_t entry, rule;

	start(&machine, cfi, program, remembered);
	rule = entry = rule_of(&machine);
	/* Only the state of a return address's signature may change before the one step. */
	for (int row = 0; machine.program.left && !machine.program.failed; row++) {
		uint64_t before = rule;

		run_to_advance(&machine);
		rule = rule_of(&machine);
		/* With a back chain, a prologue's own steps do not matter. */
		if (rule != before && (cfi->arch->back_chain_return_slot
					       ? before == RULE_FRAME_POINTER || rule == entry
					       : !row || before != entry))
			return RULE_NONE;
	}
	return !machine.program.failed && rule != entry &&
			       (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET ||
				rule == RULE_FRAME_POINTER)
		       ? rule
		       : RULE_NONE;
}
