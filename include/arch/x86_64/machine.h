/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The machine that hotmap is built for. It is included as "machine.h". */
#pragma once

#include "types.h"

/* How far below the stack pointer a walk may read: an epilogue's rules point at what it popped. */
#define ARCH_RED_ZONE_BYTES 128

/* Whether other CPUs see loads, and stores, in the order of the program. */
#define ARCH_KEEPS_MEMORY_ORDER true

/* A pointer to data, without the bits that the CPU ignores. */
SHARED_INLINE uint64_t arch_untagged(uint64_t pointer)
{
	return pointer;
}
