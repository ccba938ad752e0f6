/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few POWER instructions that make and drop frames, or lead to other code. */
#pragma once

#include "types.h"

#define POWER_BYTES 4

enum power_opcode {
	POWER_OP_ADDI = 14,
	POWER_OP_ADDIS = 15,
	POWER_OP_BC = 16,
	POWER_OP_SC = 17,
	POWER_OP_B = 18,
	POWER_OP_EXTENDED = 31,
	POWER_OP_LD = 58,
	POWER_OP_STD = 62,
};

#define POWER_OPCODE(word) ((word) >> 26)
#define POWER_RT(word) ((word) >> 21 & 31) /* also the source of a store or a logical operation */
#define POWER_RA(word) ((word) >> 16 & 31)
#define POWER_RB(word) ((word) >> 11 & 31)
#define POWER_EXTENDED_OPCODE(word) ((word) >> 1 & 0x3ff)
#define POWER_DISPLACEMENT(word) ((int16_t)((word)&0xfffc))
#define POWER_JUMP_DISTANCE(word) ((int32_t)((word) << 6) >> 6)

#define POWER_WORD(opcode, rt, ra, low)                                                            \
	((uint32_t)(opcode) << 26 | (rt) << 21 | (ra) << 16 | (uint16_t)(low))
#define POWER_LI(rt, value) POWER_WORD(POWER_OP_ADDI, rt, 0, value)
#define POWER_STD(rs, offset, ra) POWER_WORD(POWER_OP_STD, rs, ra, offset)
#define POWER_MTCTR_R12 0x7d8903a6U
#define POWER_BCTR 0x4e800420U
#define POWER_TRAP 0x7fe00008U
#define POWER_TRAP_IMMEDIATE 0x0fe00000U
#define POWER_SC 0x44000002U

/* Whatever the register in RT's place is. */
#define POWER_IS_MFLR(word) (((word) & ~(31U << 21)) == 0x7c0802a6U)
#define POWER_IS_MTLR(word) (((word) & ~(31U << 21)) == 0x7c0803a6U)
/* Of r1, at any displacement. */
#define POWER_IS_STACK_LOAD(word) (((word)&0xfc1f0003U) == POWER_WORD(POWER_OP_LD, 0, 1, 0))
#define POWER_IS_STACK_STORE(word) (((word)&0xfc1f0003U) == POWER_STD(0, 0, 1))
#define POWER_IS_STDU_R1(word) (((word)&0xfc1f0003U) == POWER_STD(0, 1, 1))
#define POWER_IS_STDUX_R1(word) (((word)&0xfc1f07ffU) == 0x7c01016aU)

/* bclr and bcctr; their opcode has the logic of condition bits too. */
#define POWER_IS_TO_LINK(word) (((word)&0xfc0007feU) == 0x4c000020U)
#define POWER_IS_TO_COUNT(word) (((word)&0xfc0007feU) == 0x4c000420U)

SHARED_INLINE bool power_is_branch(uint32_t word)
{
	return POWER_OPCODE(word) == POWER_OP_B || POWER_OPCODE(word) == POWER_OP_BC ||
	       POWER_IS_TO_LINK(word) || POWER_IS_TO_COUNT(word);
}

/* Of a branch. */
SHARED_INLINE bool power_is_unconditional(uint32_t word)
{
	return POWER_OPCODE(word) == POWER_OP_B || (POWER_RT(word) & 20) == 20;
}

/* A branch that sets the link register. */
SHARED_INLINE bool power_is_call(uint32_t word)
{
	return word & 1 && power_is_branch(word);
}

/* Whether the next instruction can follow it. Opcode 0 is none, and starts a traceback table. */
SHARED_INLINE bool power_falls_through(uint32_t word)
{
	return POWER_OPCODE(word) && word != POWER_TRAP && word != POWER_TRAP_IMMEDIATE &&
	       (!power_is_branch(word) || !power_is_unconditional(word) || power_is_call(word));
}

/* It moves r1 down, and writes the back chain there. */
SHARED_INLINE bool power_grows_stack(uint32_t word)
{
	return POWER_IS_STDU_R1(word) || POWER_IS_STDUX_R1(word);
}

/* addi, ld, mr or add into r1. */
SHARED_INLINE bool power_shrinks_stack(uint32_t word)
{
	return (word & 0xffe00000U) == POWER_WORD(POWER_OP_ADDI, 1, 0, 0) ||
	       (word & 0xffe00003U) == POWER_WORD(POWER_OP_LD, 1, 0, 0) ||
	       (word & 0xfc1f07ffU) == 0x7c010378U || (word & 0xffe007ffU) == 0x7c200214U;
}
