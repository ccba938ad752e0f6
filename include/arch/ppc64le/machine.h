/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The machine that hotmap is built for. It is included as "machine.h". */
#pragma once

#include "types.h"

/* The ABI has 288 bytes, but no rule of ours reads there. */
#define ARCH_RED_ZONE_BYTES 0

/* Whether other CPUs see loads, and stores, in the order of the program. */
#define ARCH_KEEPS_MEMORY_ORDER false

SHARED_INLINE uint64_t arch_untagged(uint64_t pointer)
{
	return pointer;
}
