/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of a walk on arm64: those of its 32 that a rule or a runtime can need. */
#pragma once

#include "types.h"

enum unwind_register {
	UNWIND_X0,
	UNWIND_X1,
	UNWIND_X9,  /* clang's CFA while it probes a large frame */
	UNWIND_X11, /* gcc's, as is the next */
	UNWIND_X12,
	UNWIND_X13,
	UNWIND_X15, /* the return address in some of glibc's assembly */
	UNWIND_X16,
	UNWIND_X19,
	UNWIND_X20,
	UNWIND_X21,
	UNWIND_X22,
	UNWIND_X28, /* Go's goroutine */
	UNWIND_X29,
	UNWIND_X30,
	UNWIND_SP,
};

/* The N of each xN above, in order. DWARF, perf and the kernel's frames give sp the next, 31. */
#define ARM64_WALK_NUMBERS 0, 1, 9, 11, 12, 13, 15, 16, 19, 20, 21, 22, 28, 29, 30, 31

/* What stepper/rules.h asks of an architecture. */
#define ARCH_STACK_POINTER UNWIND_SP
#define ARCH_FRAME_POINTER UNWIND_X29
#define ARCH_RESULT_REGISTER UNWIND_X0
#define ARCH_SECOND_REGISTER UNWIND_X30
#define ARCH_HAS_LINK_REGISTER true
/* glibc's rawmemchr calls strlen with its return address in x15. What x28 leads to is checked. */
#define ARCH_UNTOUCHED_REGISTERS (1U << UNWIND_X15 | 1U << UNWIND_X28)
#define ARCH_INJECTED_BYTES 16
/* Linux maps nothing above 48 bits, unless a program asks for such an address. */
#define ARCH_SIGNATURE_BITS 0xffff000000000000UL

/* Of the saved x0, from the stack pointer with which a signal handler returns. */
#define ARM64_SIGNAL_X0 312

/* A return address without its signature. The mask is that of a walk, or of its registers. */
SHARED_INLINE uint64_t arm64_strip(uint64_t address, uint64_t signature_mask)
{
	return address & ~(ARCH_SIGNATURE_BITS | signature_mask);
}
