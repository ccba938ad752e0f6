/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Branch records share the table of counts with samples, and so its generations and its growth. In
 * such a key, `leaf` is the branch, `kernel_path` its target, and `user_path` the target of the one
 * before it, or 0: all three are frames. Its `samples` count it, and its `weight` how often it was
 * mispredicted.
 */
#pragma once

#include "counts.h"
#include "stack.h"

/* In place of the key's stack_end. */
#define KEY_OF_BRANCH STACK_END_COUNT
/* As deep as any CPU's. */
#define MAX_BRANCH_RECORDS 32

/* They leave the last quarter of a table or a profile to samples. */
SHARED_INLINE bool branches_have_room(uint64_t used, uint64_t capacity)
{
	return used < capacity / 4 * 3;
}
