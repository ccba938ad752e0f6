/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The machine that hotmap is built for. It is included as "machine.h". */
#pragma once

#include "types.h"

#define CACHE_LINE_BYTES 64UL
/* No page is smaller, so a read that stays within such a block faults as a whole or not at all. */
#define PAGE_BYTES 4096UL

/* How far below the stack pointer a walk may read: an epilogue's rules point at what it popped. */
#define ARCH_RED_ZONE_BYTES 128

/* A pointer to data, without the bits that the CPU ignores. */
SHARED_INLINE uint64_t arch_untagged(uint64_t pointer)
{
	return pointer;
}

/*
 * Bit N says whether the flags register meets a branch's condition N, from 0 for "overflow" to 15
 * for "greater". It has no branch, for the verifier.
 */
SHARED_INLINE uint32_t arch_conditions_met(uint64_t flags)
{
	uint32_t carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	uint32_t sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	uint32_t even = overflow | carry << 2 | zero << 4 | (carry | zero) << 6 | sign << 8 |
			parity << 10 | less << 12 | (less | zero) << 14;

	return even | (even ^ 0x5555) << 1;
}
