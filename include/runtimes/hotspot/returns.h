/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ways from one of HotSpot's frames to its caller. Each returns an enum stack_end. */
#pragma once

#include "runtimes/hotspot/methods.h"

#define HOTSPOT_MOST_FRAME_BYTES (1 << 20)

SHARED_INLINE int64_t hotspot_frame_bytes(const struct hotspot_walk *walk)
{
	return 8L * (int32_t)hotspot_blob_member(walk, HOTSPOT_BLOB_FRAME_WORDS);
}

SHARED_INLINE uint64_t hotspot_return_address(struct hotspot_walk *walk, uint64_t fp)
{
	return runtime_code_address(&walk->common, hotspot_word(walk, fp + 8));
}

/*
 * From the one that an interpreted frame has. On arm64 an interpreted caller lends its callee the
 * room that it does not use, so its stack pointer may be the lower of the two.
 */
SHARED_INLINE uint64_t hotspot_caller_sp(struct hotspot_walk *walk, uint64_t return_address,
					 uint64_t sp)
{
	return sp < walk->at.sp &&
			       hotspot_is_interpreter(
				       walk, runtime_code_address(&walk->common, return_address))
		       ? walk->at.sp
		       : sp;
}

/* Makes the caller current. Only stubs are called from outside the code cache. */
SHARED_INLINE enum stack_end hotspot_return(struct hotspot_walk *walk, struct native_frame caller,
					    bool is_method)
{
	caller.pc = runtime_code_address(&walk->common, caller.pc);
	if (caller.sp - walk->at.sp > HOTSPOT_MOST_FRAME_BYTES ||
	    (is_method && !hotspot_heap_of(walk, caller.pc)))
		return STACK_BAD_ADDRESS;
	walk->at = caller;
	walk->callee_is_method = is_method;
	return STACK_GOES_ON;
}

/* From a frame that ends at `cfa` with its return address, and perhaps the caller's fp below. */
RUNTIME_FUNCTION int hotspot_return_at(struct hotspot_walk *walk, uint64_t cfa, uint32_t saves_fp,
				       uint32_t is_method)
{
	uint64_t words[2];

	if (!walk || !runtime_read(&walk->common, words, sizeof(words), cfa - sizeof(words)))
		return STACK_UNREADABLE;
	return hotspot_return(
		walk, (struct native_frame){ words[1], cfa, saves_fp ? words[0] : walk->at.fp },
		is_method);
}

SHARED_INLINE enum stack_end hotspot_return_by_fp(struct hotspot_walk *walk, bool is_method)
{
	return hotspot_return_at(walk, walk->at.fp + 16, true, is_method);
}
