/*
 * Only what writes sp, x29 or x30 matters here, and the fixed fields of A64 show that at a glance.
 * A slot is the number of bytes below the CFA.
 */
#include "arch/aarch64/frame_state.h"

#include "arch/aarch64/registers.h"
#include "arch/aarch64/words.h"
#include "unwind/rows.h"

/* A height is CFA - sp and this, since 0 stands for one that is not known. */
#define ENTRY_HEIGHT 16

#define X29 29
#define X30 30
#define SP 31 /* in some fields; in others it is the zero register */

#define RD(word) a64_field(word, 0, 5)
#define RN(word) a64_field(word, 5, 5)
#define RT2(word) a64_field(word, 10, 5)
#define RM(word) a64_field(word, 16, 5)

static uint8_t row_slot(int32_t slot, int64_t cfa_from_base)
{
	if (slot == UNWIND_SLOT_SAME || slot == UNWIND_SLOT_LOST)
		return slot;
	return rule_slot_in_linked_frame(slot, cfa_from_base, 8);
}

static uint64_t rule_of(const struct frame_state *state)
{
	int64_t offset = state->has_pointer ? state->fp_slot : state->height - ENTRY_HEIGHT;
	uint8_t link = row_slot(state->second_slot, offset);

	if (state->is_root)
		return RULE_ROOT;
	if (offset < 0 || link == UNWIND_SLOT_LOST)
		return RULE_NONE;
	return UNWIND_RULE(UNWIND_OFFSET, state->has_pointer ? UNWIND_X29 : UNWIND_SP, offset,
			   row_slot(state->fp_slot, offset), link);
}

static int32_t slot_of_row(uint8_t slot, int64_t cfa_from_base)
{
	if (slot == UNWIND_SLOT_LOST)
		return slot;
	return slot < UNWIND_SLOT_BY_BASE
		       ? 8 * slot
		       : (int32_t)cfa_from_base - 8 * (slot - UNWIND_SLOT_BY_BASE);
}

static struct frame_state state_of_rule(uint64_t rule, uint8_t word_bytes)
{
	int64_t offset = UNWIND_ROW_OFFSET(rule);

	return (struct frame_state){
		.height = UNWIND_ROW_BASE(rule) == UNWIND_SP ? (int32_t)offset + ENTRY_HEIGHT : 0,
		.has_pointer = UNWIND_ROW_BASE(rule) == UNWIND_X29,
		.is_root = rule == RULE_ROOT,
		.fp_slot = slot_of_row(UNWIND_ROW_FP_SLOT(rule), offset),
		.second_slot = slot_of_row(UNWIND_ROW_SECOND_SLOT(rule), offset),
		.word_bytes = word_bytes,
	};
}

static struct outline with_target(enum instruction_kind kind, int64_t instructions)
{
	return (struct outline){ kind, A64_BYTES, .has_target = true,
				 .displacement = (instructions - 1) * A64_BYTES };
}

static enum instruction_kind kind_by_register(uint32_t word)
{
	switch (a64_field(word, 21, 3)) {
	case 0: /* x16 and x17 are for stubs, veneers and tail calls */
		return RN(word) / 2 == 8 ? INSTRUCTION_JUMP_BY_GOT : INSTRUCTION_JUMP_COMPUTED;
	case 1:
		return INSTRUCTION_CALL;
	case 2: /* retaa and retab name no register */
		return RN(word) >= X30 ? INSTRUCTION_RETURN : INSTRUCTION_JUMP_COMPUTED;
	default:
		return INSTRUCTION_TRAP;
	}
}

static struct outline outline_of(uint32_t word)
{
	struct outline outline = { INSTRUCTION_PLAIN, A64_BYTES,
				   .is_system_call = word == A64_SVC_0 };

	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		return with_target(word >> 31 ? INSTRUCTION_CALL : INSTRUCTION_JUMP,
				   a64_signed_field(word, 0, 26));
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.eq, cbz */
		return with_target(INSTRUCTION_BRANCH, a64_signed_field(word, 5, 19));
	if ((word & 0x7e000000) == 0x36000000) /* tbz */
		return with_target(INSTRUCTION_BRANCH, a64_signed_field(word, 5, 14));
	if ((word & 0xfe000000) == 0xd6000000)
		outline.kind = kind_by_register(word);
	else if (!(word >> 16) || (word >> 24 == 0xd4 && !outline.is_system_call)) /* udf, brk */
		outline.kind = INSTRUCTION_TRAP;
	else if (word == A64_NOP)
		outline.kind = INSTRUCTION_PADDING;
	return outline;
}

static int32_t *slot_for(struct frame_state *state, uint32_t number)
{
	if (number == X29)
		return &state->fp_slot;
	return number == X30 ? &state->second_slot : NULL;
}

/* Of a general register, in a field where 31 is the zero register. */
static void overwrite(struct frame_state *state, uint32_t number)
{
	int32_t *slot = slot_for(state, number);

	if (slot && *slot == UNWIND_SLOT_SAME)
		*slot = UNWIND_SLOT_LOST;
	state->has_pointer &= number != X29;
	if (number == state->constant_register)
		state->constant = 0;
}

/* In a field where 31 is sp. */
static void overwrite_or_sp(struct frame_state *state, uint32_t number)
{
	if (number == SP)
		state->height = 0;
	else
		overwrite(state, number);
}

/* The height at which sp would be the register. 0 if it does not point into the frame. */
static int64_t height_of(const struct frame_state *state, uint32_t number)
{
	if (number == SP)
		return state->height;
	return number == X29 && state->has_pointer ? state->fp_slot + ENTRY_HEIGHT : 0;
}

/* A function that gives a slot up has restored the register. */
static void give_up(int32_t *slot, int64_t height)
{
	if (*slot != UNWIND_SLOT_LOST && *slot > height - ENTRY_HEIGHT)
		*slot = UNWIND_SLOT_SAME;
}

/* to = from + bytes. False if that takes sp out of the frame. */
static bool add(struct frame_state *state, uint32_t to, uint32_t from, int64_t bytes)
{
	bool is_known = height_of(state, from);
	int64_t height = height_of(state, from) - bytes;

	overwrite_or_sp(state, to);
	if (is_known && to == X29)
		state->has_pointer = state->fp_slot != UNWIND_SLOT_LOST &&
				     state->fp_slot == height - ENTRY_HEIGHT;
	if (!is_known || to != SP)
		return true;
	if (height < ENTRY_HEIGHT || height > UNWIND_MAX_OFFSET)
		return false;
	state->height = (int32_t)height;
	give_up(&state->fp_slot, height);
	give_up(&state->second_slot, height);
	state->has_pointer &= state->fp_slot != UNWIND_SLOT_SAME;
	return true;
}

/* A load or a store at a base register and a constant. */
struct transfer {
	uint32_t registers[2], count; /* the general ones */
	bool loads, is_64_bit;
	int64_t offset;
	enum {
		KEEPS_BASE,
		ADDS_BEFORE,
		ADDS_AFTER
	} index;
};

static bool transfer_of(uint32_t word, struct transfer *transfer)
{
	static const int modes[] = { KEEPS_BASE, ADDS_AFTER, KEEPS_BASE, ADDS_BEFORE };
	bool is_vector = a64_field(word, 26, 1);
	uint32_t size = word >> 30;

	*transfer = (struct transfer){
		{ RD(word), RT2(word) }, !is_vector, a64_field(word, 22, 2), size == 3
	};
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		transfer->count *= 2;
		transfer->loads = a64_field(word, 22, 1);
		transfer->is_64_bit = size == 2;
		if (!is_vector) /* ldpsw, or stgp */
			size = size == 1 ? 2 * !transfer->loads : size / 2;
		transfer->offset = a64_signed_field(word, 15, 7) * (4 << size);
		transfer->index = modes[a64_field(word, 23, 2)];
	} else if ((word & 0x3b200000) == 0x38000000) { /* ldur, stur, and indexed ldr and str */
		transfer->offset = a64_signed_field(word, 12, 9);
		transfer->index = modes[a64_field(word, 10, 2)];
	} else if ((word & 0x3b000000) == 0x39000000) { /* ldr, str */
		transfer->offset = a64_field(word, 10, 12) << size;
	} else {
		return false;
	}
	return true;
}

static void save(struct frame_state *state, uint32_t number, int64_t height)
{
	int32_t *slot = slot_for(state, number);

	if (slot && *slot == UNWIND_SLOT_SAME && height > ENTRY_HEIGHT && height <= state->height &&
	    height % 8 == 0)
		*slot = (int32_t)height - ENTRY_HEIGHT;
}

static bool apply_transfer(struct frame_state *state, uint32_t base,
			   const struct transfer *transfer)
{
	int64_t offset = transfer->index == KEEPS_BASE ? transfer->offset : 0;

	/* A second frame record is that of the next function, after a call that never returns. */
	if (!transfer->loads && transfer->count == 2 && transfer->registers[0] == X29 &&
	    transfer->registers[1] == X30 && base == SP && state->second_slot != UNWIND_SLOT_SAME)
		return false;
	if (transfer->index == ADDS_BEFORE && !add(state, base, base, transfer->offset))
		return false;
	for (uint32_t i = 0; i < transfer->count; i++, offset += 8) {
		uint32_t number = transfer->registers[i];

		/* x29 is loaded from where it points, however sp got there. */
		if (transfer->loads && number == X29 && base == SP && !state->height &&
		    !add(state, SP, X29, -offset))
			return false;
		if (transfer->loads)
			overwrite(state, number);
		else if (transfer->is_64_bit && height_of(state, base))
			save(state, number, height_of(state, base) - offset);
	}
	return transfer->index != ADDS_AFTER || add(state, base, base, transfer->offset);
}

static bool apply_memory(struct frame_state *state, uint32_t word)
{
	struct transfer transfer;

	if (transfer_of(word, &transfer))
		return apply_transfer(state, RN(word), &transfer);
	/* Structures of vectors, and tags, that move their base. */
	if ((word & 0xbe800000) == 0x0c800000 || (word & 0xff200400) == 0xd9200400)
		overwrite_or_sp(state, RN(word));
	else if (!a64_field(word, 26, 1))
		overwrite(state, RD(word));
	return true;
}

static bool apply_immediate(struct frame_state *state, uint32_t word)
{
	int64_t bytes = a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
	uint32_t group = a64_field(word, 23, 3), operation = a64_field(word, 29, 2);

	if ((word & 0xbf800000) == 0x91000000) /* add, sub */
		return add(state, RD(word), RN(word), operation ? -bytes : bytes);
	/* The ABI marks the outermost frame by clearing x29 without saving it. */
	state->is_root = word == A64_MOV(X29, 0) && state->fp_slot == UNWIND_SLOT_SAME;
	/* Sums, tags and logic may write sp, unless they set the flags. */
	if ((group / 2 == 1 && operation % 2 == 0) || (group == 4 && operation != 3))
		overwrite_or_sp(state, RD(word));
	else
		overwrite(state, RD(word));
	if ((word & 0xffe00000) == A64_MOV(0, 0)) {
		state->constant_register = RD(word);
		state->constant = (int32_t)a64_field(word, 5, 16);
	}
	return true;
}

static bool apply_registers(struct frame_state *state, uint32_t word)
{
	int64_t bytes = word >> 30 & 1 ? -state->constant : state->constant;

	/* Signing, checking or stripping leaves it the same address. */
	if ((word & 0xffff8000) == 0xdac10000)
		return true;
	/* add or sub with all of another register */
	if ((word & 0xbfe0fc00) == 0x8b206000 && bytes && RM(word) == state->constant_register)
		return add(state, RD(word), RN(word), bytes);
	if ((word & 0x3fe00000) == 0x0b200000)
		overwrite_or_sp(state, RD(word));
	else
		overwrite(state, RD(word));
	return true;
}

static bool apply(struct frame_state *state, uint32_t word)
{
	if ((word & 0x0a000000) == 0x08000000)
		return apply_memory(state, word);
	if ((word & 0x1c000000) == 0x10000000)
		return apply_immediate(state, word);
	if ((word & 0x0e000000) == 0x0a000000)
		return apply_registers(state, word);
	if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
		overwrite_or_sp(state, RD(word));
	else if ((word & 0xfff00000) == 0xd5300000 || (word & 0x7f26fc00) == 0x1e260000)
		overwrite(state, RD(word)); /* mrs, fmov */
	return true;
}

static bool step(const uint8_t *code, size_t size, uint8_t word_bytes, struct outline *instruction,
		 struct frame_state *state)
{
	if (size < A64_BYTES)
		return false;

	uint32_t word = a64_word(code, 0);

	*instruction = outline_of(word);
	/* Two of the sixteen groups of encodings are unused, and a third has only udf and SME. */
	if ((word & 0x1a000000) == 0x02000000 || (word >> 16 && !(word & 0x9e000000)))
		return false;
	if (!state || state->is_root)
		return true;
	if (instruction->kind != INSTRUCTION_PLAIN)
		state->constant = 0;
	if (instruction->kind == INSTRUCTION_CALL)
		return state->second_slot != UNWIND_SLOT_SAME;
	return instruction->kind != INSTRUCTION_PLAIN || apply(state, word);
}

const struct frame_reader arm64_frames = {
	.entry = { ENTRY_HEIGHT, .word_bytes = 8 },
	.alignment = A64_BYTES,
	.step = step,
	.rule = rule_of,
	.state_of_rule = state_of_rule,
};
