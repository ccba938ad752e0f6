/* What one x86 instruction does to the stack frame, and where execution goes next. */
#pragma once

#include "arch/x86_64/registers.h"
#include "unwind/rows.h"

struct frame_state {
	int32_t height;	  /* CFA - rsp; 0 if it is not known */
	bool has_pointer; /* rbp points at its own slot */
	bool is_root;
	uint8_t rbp_slot, rbx_slot;
	uint8_t word_bytes;
};

static inline struct frame_state frame_state_at_entry(uint8_t word_bytes)
{
	return (struct frame_state){ .height = word_bytes, .word_bytes = word_bytes };
}

uint64_t frame_state_rule(const struct frame_state *state);
/* For a rule of the kinds that frame_state_rule gives. */
struct frame_state frame_state_of_rule(uint64_t rule, uint8_t word_bytes);

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_PADDING,
	INSTRUCTION_BRANCH, /* to the target, or on */
	INSTRUCTION_JUMP,
	INSTRUCTION_JUMP_BY_GOT,
	INSTRUCTION_JUMP_COMPUTED,
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_TRAP,
};

/* As much of an instruction as can be had without its operands, which take as long again. */
struct outline {
	enum instruction_kind kind;
	uint8_t size;
	bool has_target;
	int64_t displacement; /* of the target, from the instruction's end */
};

/*
 * Applies the instruction to the state, unless that is NULL. False if the bytes are none, or if it
 * takes the return address off the stack.
 */
bool frame_state_step(const uint8_t *code, size_t size, uint8_t word_bytes,
		      struct outline *instruction, struct frame_state *state);
