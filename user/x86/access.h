/* What one x86-64 instruction does to memory, to registers and to the flow of control. */
#pragma once

#include <stddef.h>

#include "level.h"

/* General registers go by DWARF's numbers (enum unwind_register). These two follow them. */
#define X86_RIP 16
#define X86_NO_REGISTER 17
#define X86_REGISTER_BIT(number) (1U << (number))

enum x86_segment {
	X86_FLAT,
	X86_FS, /* thread-local */
	X86_GS,
};

/* The address is segment + base + index * scale + displacement, before the instruction runs. */
struct x86_access {
	int64_t displacement; /* with the base X86_RIP: the whole address, as objdump shows it */
	uint16_t bytes;
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	uint8_t segment; /* enum x86_segment */
	uint8_t op;    /* OP_LOAD if it reads at all, as it then waits for the line; or OP_STORE */
	bool modifies; /* it reads, then writes */
	bool locked;
	bool narrow;	/* the sum wraps at 32 bits */
	bool scattered; /* a gather or scatter: the index is a vector, and is left out */
	bool implicit;	/* the stack slot of a push, pop, call or return */
};

enum x86_flow {
	X86_FLOW_NEXT,
	X86_FLOW_BRANCH, /* to the target or to the next */
	X86_FLOW_JUMP,
	X86_FLOW_CALL, /* or a system call */
	X86_FLOW_END,  /* a return, a trap, or bytes that are no instruction */
};

#define X86_MAX_LENGTH 15
#define X86_NO_CONDITION 16

struct x86_instruction {
	uint64_t address;
	uint64_t target; /* of a direct branch, jump or call; else 0 */
	/* Two only for a string instruction. The one that is read comes first. */
	struct x86_access accesses[2];
	uint8_t access_count;
	uint8_t length;
	uint8_t flow;	   /* enum x86_flow */
	uint8_t condition; /* of a branch: the low four bits of its opcode, or X86_NO_CONDITION */
	uint16_t writes;   /* X86_REGISTER_BIT of each general register that it may change */
	uint8_t copied;	   /* the register that a 64-bit move copies, or X86_NO_REGISTER */
	bool string;	   /* movs, stos and the like: it steps rsi or rdi past what it touched */
	bool repeats;	   /* with a rep prefix: an interrupt can find it half done */
	bool fuses;	   /* it can retire as one with a branch that follows */
};

static inline bool x86_runs_on(const struct x86_instruction *instruction)
{
	return instruction->flow != X86_FLOW_JUMP && instruction->flow != X86_FLOW_END;
}

/* Decodes the instruction that starts at bytes[0] and lives at `address`. False if it is none. */
bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct x86_instruction *instruction);
/* A new string in AT&T syntax, as perf and objdump show code; NULL if it is no instruction. */
char *x86_disassemble(const uint8_t *bytes, size_t size, uint64_t address);
