/* What one instruction, of any architecture, does to memory, registers and the flow of control. */
#pragma once

#include <stddef.h>

#include "level.h"

#define INSTRUCTION_MAX_BYTES 15

/* General registers go by DWARF's numbers. The two that follow them have no bit in a mask. */
#define MAX_GENERAL_REGISTERS 32
#define REGISTER_PC 32
#define REGISTER_NONE 33
#define REGISTER_MASK(number) ((uint32_t)(1UL << (number)))

enum access_segment {
	SEGMENT_FLAT,
	SEGMENT_THREAD, /* the thread pointer is added */
	SEGMENT_OTHER,	/* something is added that a sample does not hold */
};

enum index_form {
	INDEX_WHOLE,
	INDEX_UNSIGNED_32, /* only the register's low half counts */
	INDEX_SIGNED_32,
};

/* The address is segment + base + index * scale + displacement, before the instruction runs. */
struct memory_access {
	int64_t displacement; /* with the base REGISTER_PC: the whole address, as objdump shows it
			       */
	uint16_t bytes;
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	uint8_t index_form; /* enum index_form */
	uint8_t segment;    /* enum access_segment */
	/* OP_LOAD if it reads at all, as it then waits for the line; OP_STORE; or OP_UNKNOWN. */
	uint8_t op;
	bool paired;   /* each half has a register of its own */
	bool modifies; /* it reads, then writes */
	bool locked;
	bool narrow;	/* the sum wraps at 32 bits */
	bool scattered; /* a part of the sum is left out, such as the vector of a gather */
	bool implicit;	/* the stack slot of a push, pop, call or return */
};

/* A mask of the general registers that form the address. */
static inline uint32_t access_registers(const struct memory_access *access)
{
	return REGISTER_MASK(access->base) | REGISTER_MASK(access->index);
}

enum control_flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target or to the next */
	FLOW_JUMP,
	FLOW_CALL, /* or a system call */
	FLOW_END,  /* a return, a trap, or bytes that are no instruction */
};

#define NO_CONDITION 16

struct instruction {
	uint64_t address;
	uint64_t target; /* of a direct branch, jump or call; else 0 */
	/* Two only for a string instruction. The one that is read comes first. */
	struct memory_access accesses[2];
	uint32_t writes; /* REGISTER_MASK of each general register that it may change */
	int16_t step;	 /* a constant that it adds to the register `stepped`, or 0 */
	uint8_t stepped;
	uint8_t access_count;
	uint8_t length;
	uint8_t flow;	   /* enum control_flow */
	uint8_t condition; /* of a branch: an enum recipe_condition; or NO_CONDITION */
	uint8_t tested;	   /* the register that the condition is on, if it is not on the flags */
	uint8_t copied;	   /* the register that a full-width move copies, or REGISTER_NONE */
	bool string;	   /* it copies or scans, and steps its bases past what it touched */
	bool repeats;	   /* it loops by itself, so an interrupt can find it half done */
	bool fuses;	   /* it can retire as one with a branch that follows */
	bool is_padding;   /* a no-op */
};

static inline bool instruction_runs_on(const struct instruction *instruction)
{
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END;
}

#define MAX_MOVES 3

/* How an instruction gets a pointer into a register. */
struct register_move {
	/* The sum that the register gets, or the place that it is loaded from. */
	struct memory_access source;
	uint8_t target;
	bool loads;
	bool is_page;	  /* the sum is only the page of an address, which a later sum completes */
	bool adds;	  /* what it loads is added to the register */
	bool conditional; /* the register may keep its value */
};

/* As a term's source: what the instruction loads. */
#define TERM_MEMORY 34

struct register_term {
	uint8_t source;
	int32_t factor; /* 0 if there is no such term */
};

/* What integer arithmetic of any width leaves in a register that it writes. */
struct register_sum {
	struct register_term terms[3];
	int64_t constant;
	bool multiplies;  /* the first two terms, instead of adding them */
	bool conditional; /* the register may keep its value */
};

/* A register that points into the stack frame, and how far below the frame's canonical address. */
struct frame_base {
	uint8_t number;
	int32_t depth; /* 0 if none is known */
};
