/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Numbers in the target's memory, through the port that runtimes/runtime.h describes. */
#pragma once

#include "runtimes/runtime.h"

/* Of up to 8 bytes; 0 if it cannot be read. */
SHARED_INLINE uint64_t runtime_number(struct runtime_walk *walk, uint64_t address, uint64_t bytes)
{
	uint64_t value = 0;

	return runtime_read(walk, &value, bytes, address) ? value : 0;
}
