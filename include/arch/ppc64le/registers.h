/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of a walk on POWER, and the frames of its ABI, ELFv2. */
#pragma once

/* Those before the link register have their own numbers. */
enum unwind_register {
	UNWIND_R0,
	UNWIND_R1,
	UNWIND_R3 = 3,
	UNWIND_LR = 15,
};

#define POWER_WALK_GPRS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14

/* Indices in pt_regs, which signal frames and perf follow too. */
#define POWER_REGS_NIP 32
#define POWER_REGS_LINK 36

/*
 * A frame's first word, the back chain, points at its caller's frame. A function saves its return
 * address this far into that one.
 */
#define POWER_RETURN_SLOT 16
#define POWER_FRAME_ALIGNMENT 16

/* What stepper/rules.h asks of an architecture. */
#define ARCH_STACK_POINTER UNWIND_R1
/*
 * The back chain makes a frame pointer needless, so the register that a walk keeps from frame to
 * frame is r0. It holds a function's return address while that calls a helper to save registers.
 */
#define ARCH_FRAME_POINTER UNWIND_R0
#define ARCH_RESULT_REGISTER UNWIND_R3
#define ARCH_SECOND_REGISTER UNWIND_LR
#define ARCH_HAS_LINK_REGISTER true
#define ARCH_SIGNATURE_BITS 0UL
#define ARCH_INJECTED_BYTES 32
