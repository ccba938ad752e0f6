/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a thread was doing, and for how long. */
#pragma once

#include "types.h"

/* Saved profiles hold the names (profile/names.h), so these may be renumbered. The blocked ones
 * come last. */
enum thread_state {
	STATE_NONE, /* the sample is not of a wait event */
	STATE_RUNNING,
	STATE_RUNNABLE,	 /* on a run queue */
	STATE_THROTTLED, /* on one, and its cgroup has used up its CPU quota */
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_STOPPED, /* by a signal, a debugger or the freezer */
	STATE_COUNT,
};

/* The lengths of waits fall into four classes for each doubling. Class 0 is "not known". */
#define LENGTH_CLASSES 256

SHARED_INLINE uint8_t length_class_of(uint64_t ns)
{
	uint64_t doublings = 0;

	ns |= (uint64_t)((int64_t)(ns - 4) >> 63) & 4;
	/* It has no branches, each of which would double the verifier's work. */
	for (uint64_t step = 32; step; step /= 2) {
		uint64_t shift = (uint64_t)((int64_t)(3 - (ns >> step)) >> 63) & step;

		ns >>= shift;
		doublings += shift;
	}
	return 4 * doublings + ns - 3;
}

/* The least length in a class from 1 to 244. */
SHARED_INLINE uint64_t length_class_floor(uint32_t length_class)
{
	return (uint64_t)(4 + (length_class - 1) % 4) << (length_class - 1) / 4;
}
