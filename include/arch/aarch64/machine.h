/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The machine that hotmap is built for. It is included as "machine.h". */
#pragma once

#include "types.h"

/* The ABI has none, but Go saves its frame pointer just below the stack pointer. */
#define ARCH_RED_ZONE_BYTES 16

/* Whether other CPUs see loads, and stores, in the order of the program. */
#define ARCH_KEEPS_MEMORY_ORDER false

/* The CPU ignores the top byte. Bit 55 tells the kernel's addresses from a process's. */
SHARED_INLINE uint64_t arch_untagged(uint64_t pointer)
{
	return (int64_t)(pointer << 8) >> 8;
}
