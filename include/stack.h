/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Frames, and the ways that a stack ends. */
#pragma once

#include "unwind_table.h"

#define STACK_MAX_FRAMES 1024

/*
 * A frame is one word: a kernel address; a place in a file, which is the same in every process and
 * outlives it; an address in anonymous (JIT) code; an address whose mapping was not found; or a
 * place in a function of a runtime (runtimes/runtime.h).
 */
#define FRAME_IN_FILE (1UL << 62)
#define FRAME_UNMAPPED (1UL << 61)
#define FRAME_IN_RUNTIME (1UL << 60)
#define FRAME_MAX_FILE_ID ((1U << 30) - 1)

#define FRAME_OF_FILE(id, offset) (FRAME_IN_FILE | (uint64_t)(id) << 32 | (uint32_t)(offset))
#define FRAME_OF_UNMAPPED(address) (FRAME_UNMAPPED | ((address) & (FRAME_UNMAPPED - 1)))
#define FRAME_IS_KERNEL(frame) ((int64_t)(frame) < 0)
#define FRAME_IS_FILE(frame) ((frame) >> 62 == 1)
#define FRAME_IS_UNMAPPED(frame) ((frame) >> 61 == 1)
#define FRAME_IS_RUNTIME(frame) ((frame) >> 60 == 1)
#define FRAME_FILE_ID(frame) ((uint32_t)((frame) >> 32) & FRAME_MAX_FILE_ID)
#define FRAME_FILE_OFFSET(frame) ((uint32_t)(frame))

enum stack_end {
	STACK_GOES_ON, /* not an end; in a key, callers were not asked for */
	STACK_WHOLE,
	STACK_TOO_DEEP,
	STACK_NO_UNWIND_DATA,
	STACK_UNSUPPORTED_RULE,
	STACK_UNREADABLE,
	STACK_BAD_ADDRESS,
	STACK_BAD_FRAME_POINTER,
	STACK_TABLE_NOT_READY,
	STACK_FILE_UNREADABLE,
	STACK_NO_MEMORY,
	STACK_FRAME_POINTERS_ONLY,
	STACK_KERNEL_TOO_DEEP,
	STACK_RAN_BEFORE_READ,
	STACK_32_BIT_CODE,
	STACK_END_COUNT,
};

/* Where a walk starts. */
struct user_registers {
	uint64_t pc;
	uint64_t general[UNWIND_REGISTERS];
	uint64_t is_32_bit; /* 0 or 1 */
	/* The bits above the address space, where a return address may be signed. 0 if not known.
	 */
	uint64_t signature_mask;
};

#define USER_WORD_BYTES(registers) (8 - 4 * (registers)->is_32_bit)

#define MAX_PROBED_RETURNS 8

/* A uretprobe has put its trampoline in the place of this return address. */
struct probed_return {
	uint64_t entry_sp; /* the stack pointer at the function's first instruction */
	uint64_t address;
};

struct probed_returns {
	uint64_t trampoline; /* 0 if the task has met no uprobe */
	uint64_t count;
	struct probed_return innermost_first[MAX_PROBED_RETURNS];
};

/*
 * What a return address really is, given the caller's stack pointer. 0 if it is the trampoline, and
 * the kernel's record of it was not found.
 */
SHARED_INLINE uint64_t probed_return_address(const struct probed_returns *probed, uint64_t address,
					     uint64_t caller_sp)
{
	if (address != probed->trampoline)
		return address;
	/* A call pushes one word at most. */
	for (uint32_t i = 0; i < MAX_PROBED_RETURNS && i < probed->count; i++)
		if (caller_sp - probed->innermost_first[i].entry_sp <= sizeof(uint64_t))
			return probed->innermost_first[i].address;
	return 0;
}
