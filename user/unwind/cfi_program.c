#include "unwind/cfi_program.h"

#include <dwarf.h>

#define MAX_REMEMBERED 16
/* Of uc_mcontext.gregs[REG_RSP] in a ucontext. */
#define UCONTEXT_RSP_OFFSET 160

enum place {
	PLACE_SAME,
	PLACE_UNDEFINED,
	PLACE_BY_CFA, /* saved at CFA + value */
	PLACE_PUSHED, /* the same, and not in the red zone below rsp */
	PLACE_BY_RBP, /* saved at rbp + value */
	PLACE_REGISTER,
	PLACE_OTHER,
};

struct column {
	enum place place;
	int64_t value;
};

struct frame {
	enum unwind_kind kind;
	uint64_t base;
	int64_t offset;
	bool was_realigned;
	struct column rbx, rbp, rsp, return_address;
};

struct machine {
	const struct cfi_common *common;
	struct cursor program;
	struct frame frame, initial;
	struct frame *remembered;
	unsigned int depth;
};

static struct column *column_of(struct frame *frame, uint64_t number)
{
	switch (number) {
	case UNWIND_RBX:
		return &frame->rbx;
	case UNWIND_RBP:
		return &frame->rbp;
	case UNWIND_RSP:
		return &frame->rsp;
	case CFI_RETURN_COLUMN:
		return &frame->return_address;
	default:
		return NULL;
	}
}

static bool is_below_rsp(const struct frame *frame, int64_t from_cfa)
{
	return frame->kind == UNWIND_OFFSET && frame->base == UNWIND_RSP &&
	       (int64_t)((uint64_t)frame->offset + from_cfa) < 0;
}

static uint8_t slot_of(const struct frame *frame, const struct column *column)
{
	uint8_t slot = rule_slot_below_cfa(-(uint64_t)column->value);

	switch (column->place) {
	case PLACE_SAME:
		return UNWIND_SLOT_SAME;
	case PLACE_BY_CFA:
		return slot;
	case PLACE_PUSHED:
		/* Compilers do not record a pop, and a copy of the stack ends at rsp. */
		return is_below_rsp(frame, column->value) ? UNWIND_SLOT_SAME : slot;
	case PLACE_BY_RBP:
		/* Nor that a realigned frame has been left. */
		if (frame->kind == UNWIND_OFFSET && frame->base == UNWIND_RSP)
			return UNWIND_SLOT_SAME;
		/* So in its epilogue, rbp may be either frame's. */
		if (frame->kind == UNWIND_OFFSET && frame->was_realigned)
			return UNWIND_SLOT_LOST;
		if (!column->value)
			return UNWIND_SLOT_BY_RBP;
		return MIN(UNWIND_SLOT_BY_RBP + slot, UNWIND_SLOT_LOST);
	default:
		return UNWIND_SLOT_LOST;
	}
}

static uint64_t rule_of(const struct machine *machine)
{
	const struct frame *frame = &machine->frame;
	const struct column *caller = &frame->return_address;
	enum unwind_kind kind = frame->kind;
	uint64_t base = frame->base;

	if (caller->place == PLACE_UNDEFINED)
		return RULE_ROOT;
	if (machine->common->is_signal_frame && kind == UNWIND_DEREF && base == UNWIND_RSP &&
	    frame->offset == UCONTEXT_RSP_OFFSET)
		return RULE_SIGNAL;
	if (kind == UNWIND_UNSUPPORTED || base >= UNWIND_REGISTERS ||
	    frame->offset > UNWIND_MAX_OFFSET || frame->offset < -UNWIND_MAX_OFFSET ||
	    frame->rsp.place != PLACE_SAME)
		return RULE_UNSUPPORTED;
	if (caller->place == PLACE_REGISTER && kind == UNWIND_OFFSET && base == UNWIND_RSP &&
	    (uint64_t)caller->value < UNWIND_REGISTERS) {
		kind = UNWIND_IN_REGISTER;
		base = caller->value;
	} else if ((caller->place != PLACE_BY_CFA && caller->place != PLACE_PUSHED) ||
		   caller->value != -8) {
		return RULE_UNSUPPORTED;
	}
	return UNWIND_RULE(kind, base, frame->offset, slot_of(frame, &frame->rbp),
			   slot_of(frame, &frame->rbx));
}

static bool take_bytes(struct cursor *cursor, const uint8_t *bytes, size_t size)
{
	return cursor->left >= size && !memcmp(cursor->at, bytes, size) &&
	       cursor_take(cursor, size);
}

#define TAKE(cursor, ...)                                                                          \
	take_bytes(cursor, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* Knows the expressions that compilers, linkers, C libraries and OpenSSL write. */
static void set_cfa_expression(struct frame *frame, struct cursor code)
{
	frame->base = (uint8_t)(cursor_u8(&code) - DW_OP_breg0);
	frame->offset = cursor_sleb128(&code);
	frame->kind = UNWIND_OFFSET;
	if (TAKE(&code, DW_OP_deref, DW_OP_plus_uconst, 8)) {
		frame->kind = UNWIND_DEREF_PLUS_8;
	} else if (TAKE(&code, DW_OP_deref)) {
		frame->kind = UNWIND_DEREF;
		frame->was_realigned = frame->base == UNWIND_RBP;
	} else if (frame->base == UNWIND_RSP && frame->offset == 8 &&
		   TAKE(&code, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and)) {
		frame->offset = cursor_u8(&code) - DW_OP_lit0;
		frame->kind = UNWIND_PLT;
		if (frame->offset < 0 || frame->offset > 31 ||
		    !TAKE(&code, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus))
			code.failed = true;
	}
	if (code.left || code.failed)
		frame->kind = UNWIND_UNSUPPORTED;
}

static void set_column(struct machine *machine, uint64_t number, enum place place, int64_t value)
{
	struct column *column = column_of(&machine->frame, number);

	if (place == PLACE_BY_CFA && !is_below_rsp(&machine->frame, value))
		place = PLACE_PUSHED;
	if (place == PLACE_REGISTER && (uint64_t)value == number)
		place = PLACE_SAME;
	if (column)
		*column = (struct column){ place, value };
}

static void restore_column(struct machine *machine, uint64_t number)
{
	struct column *column = column_of(&machine->frame, number);

	if (column)
		*column = *column_of(&machine->initial, number);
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
		plain = !read_factored(machine, true) && number == UNWIND_RSP;
		set_column(machine, number, plain ? PLACE_SAME : PLACE_OTHER, 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		code = read_block(program);
		plain = opcode == DW_CFA_expression && TAKE(&code, DW_OP_breg6);
		value = cursor_sleb128(&code);
		plain = plain && !code.left && !code.failed;
		set_column(machine, number, plain ? PLACE_BY_RBP : PLACE_OTHER, value);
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
		frame->base = cursor_uleb128(program);
		frame->offset = opcode == DW_CFA_def_cfa ? (int64_t)cursor_uleb128(program)
							 : read_factored(machine, true);
		return true;
	/* After an expression these two are not defined. */
	case DW_CFA_def_cfa_register:
		frame->base = cursor_uleb128(program);
		frame->kind = frame->kind == UNWIND_OFFSET ? UNWIND_OFFSET : UNWIND_UNSUPPORTED;
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		frame->offset = opcode == DW_CFA_def_cfa_offset ? (int64_t)cursor_uleb128(program)
								: read_factored(machine, true);
		frame->kind = frame->kind == UNWIND_OFFSET ? UNWIND_OFFSET : UNWIND_UNSUPPORTED;
		return true;
	case DW_CFA_def_cfa_expression:
		set_cfa_expression(frame, read_block(program));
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

void cfi_program_run(const struct cfi_common *common, struct cursor program,
		     const struct cfi_function *function, struct rows *rows)
{
	struct frame remembered[MAX_REMEMBERED];
	struct machine machine = {
		.common = common,
		.program = common->program,
		.frame.kind = UNWIND_UNSUPPORTED,
		.remembered = remembered,
	};
	uint64_t done = 0;

	if (run_to_advance(&machine) != UINT32_MAX || machine.program.failed ||
	    !common->code_factor || common->code_factor > UINT16_MAX)
		program.failed = true;
	machine.initial = machine.frame;
	machine.program = program;
	while (done < function->size) {
		uint64_t units = run_to_advance(&machine);

		if (machine.program.failed) {
			rows_add(rows, function->start + done, RULE_UNSUPPORTED);
			return;
		}
		rows_add(rows, function->start + done, rule_of(&machine));
		done += units * common->code_factor;
	}
}
