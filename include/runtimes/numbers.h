/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Numbers in the target's memory, through the port that runtimes/runtime.h describes. */
#pragma once

#include "registers.h"
#include "runtime_abi.h"
#include "runtimes/runtime.h"

/* Of up to 8 bytes; 0 if it cannot be read. */
SHARED_INLINE uint64_t runtime_number(struct runtime_walk *walk, uint64_t address, uint64_t bytes)
{
	uint64_t value = 0;

	return runtime_read(walk, &value, bytes, address) ? value : 0;
}

/* A return address without its signature. */
SHARED_INLINE uint64_t runtime_code_address(const struct runtime_walk *walk, uint64_t address)
{
	return address &
	       ~(ARCH_SIGNATURE_BITS ? ARCH_SIGNATURE_BITS | walk->registers.signature_mask : 0);
}
