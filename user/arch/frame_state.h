/* What one instruction does to the stack frame, and where execution goes next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct frame_state {
	int32_t height;	  /* it rises as the stack pointer falls; 0 if it is not known */
	bool has_pointer; /* the frame pointer points at its own slot */
	bool is_root;
	uint8_t word_bytes;
	/* A register that was just given a constant, which may be the size of a large frame. */
	uint8_t constant_register;
	int32_t constant;
	/* UNWIND_SLOT_SAME, UNWIND_SLOT_LOST, or a place in the architecture's own terms. */
	int32_t fp_slot, second_slot;
};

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
	bool is_system_call;
	int64_t displacement; /* of the target, from the instruction's end */
};

struct frame_reader {
	/* At a function's first instruction. At a call, the height is a multiple of 16. */
	struct frame_state entry;
	uint8_t alignment; /* of instructions */
	/*
	 * Applies the instruction to the state, unless that is NULL. False if the bytes are none,
	 * or if it throws the return address away.
	 */
	bool (*step)(const uint8_t *code, size_t size, uint8_t word_bytes,
		     struct outline *instruction, struct frame_state *state);
	uint64_t (*rule)(const struct frame_state *state);
	/* For a rule of the kinds that `rule` gives. */
	struct frame_state (*state_of_rule)(uint64_t rule, uint8_t word_bytes);
};
