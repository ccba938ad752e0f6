/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "types.h"

/*
 * Bit N says whether the flags register meets a branch's condition N, from 0 for "overflow" to 15
 * for "greater". It has no branch, for the verifier.
 */
SHARED_INLINE uint32_t x86_conditions_met(uint64_t flags)
{
	uint32_t carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	uint32_t sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	uint32_t even = overflow | carry << 2 | zero << 4 | (carry | zero) << 6 | sign << 8 |
			parity << 10 | less << 12 | (less | zero) << 14;

	return even | (even ^ 0x5555) << 1;
}
