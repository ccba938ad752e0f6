/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "types.h"

/*
 * Bit N says whether NZCV, in bits 31 to 28, meets a branch's condition N, from 0 for "equal" to 13
 * for "less or equal". It has no branch, for the verifier.
 */
SHARED_INLINE uint32_t a64_conditions_met(uint64_t flags)
{
	uint32_t negative = flags >> 31 & 1, zero = flags >> 30 & 1, carry = flags >> 29 & 1;
	uint32_t overflow = flags >> 28 & 1, not_less = negative ^ overflow ^ 1;
	uint32_t even = zero | carry << 2 | negative << 4 | overflow << 6 | (carry & ~zero) << 8 |
			not_less << 10 | (not_less & ~zero) << 12;

	return even | (even ^ 0x1555) << 1;
}
