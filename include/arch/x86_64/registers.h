/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of a walk and of a recipe. A 32-bit process has the first eight. */
#pragma once

/* By DWARF's numbers for x86-64. */
enum unwind_register {
	UNWIND_RAX,
	UNWIND_RDX,
	UNWIND_RCX,
	UNWIND_RBX,
	UNWIND_RSI,
	UNWIND_RDI,
	UNWIND_RBP,
	UNWIND_RSP,
	UNWIND_R8,
	UNWIND_R9,
	UNWIND_R10,
	UNWIND_R11,
	UNWIND_R12,
	UNWIND_R13,
	UNWIND_R14,
	UNWIND_R15,
};

/* What stepper/rules.h asks of an architecture. */
#define ARCH_STACK_POINTER UNWIND_RSP
#define ARCH_FRAME_POINTER UNWIND_RBP
#define ARCH_RESULT_REGISTER UNWIND_RAX
#define ARCH_SECOND_REGISTER UNWIND_RBX /* the dynamic loader's resolver keeps its CFA there */
#define ARCH_HAS_LINK_REGISTER false
#define ARCH_SIGNATURE_BITS 0UL

/* Of the saved stack pointer, from the stack pointer with which a 64-bit signal handler returns. */
#define UCONTEXT_RSP 160
