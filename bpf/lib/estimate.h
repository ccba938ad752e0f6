/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Estimates the memory access that a timer sample waited for. */
#pragma once

#include "lib/sample.h"
#include "lib/user_stack.h"

/* May set the key's op, level, address and flags, and move its leaf within the function. */
SHARED_INLINE void estimate_access(struct scratch *scratch, struct sample *sample)
{
}
