/* What one x86-64 instruction does to the frame, and where execution goes next. */
#pragma once

#include <Zydis/Decoder.h>

#include "unwind/rows.h"

struct frame_state {
	int32_t height;	  /* CFA - rsp; 0 if it is not known */
	bool has_pointer; /* rbp points at its own slot */
	bool is_root;
	uint8_t rbp_slot, rbx_slot;
};

#define FRAME_AT_ENTRY ((struct frame_state){ .height = 8 })

uint64_t frame_state_rule(const struct frame_state *state);
/* For a rule that frame_state_rule gave. */
struct frame_state frame_state_of_rule(uint64_t rule);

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

struct instruction {
	enum instruction_kind kind;
	uint8_t size;
	bool has_target;
	int64_t displacement; /* of the target, from the instruction's end */
};

void instruction_decoder_init(ZydisDecoder *decoder);
/*
 * Applies the instruction to the state, unless that is NULL. False if the bytes are none, or if it
 * takes the return address off the stack.
 */
bool instruction_decode(const ZydisDecoder *decoder, const uint8_t *code, size_t size,
			struct instruction *instruction, struct frame_state *state);
