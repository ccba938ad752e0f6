/*
 * A limit on the CPU time that one binary's types may take. Each walk over DWARF has its own bound,
 * but a crafted file can make their product last for hours.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define DEADLINE_SECONDS 10

struct deadline {
	int64_t end_ns;
};

static inline struct deadline deadline_begin(void)
{
	return (struct deadline){ clock_ns(CLOCK_THREAD_CPUTIME_ID) +
				  DEADLINE_SECONDS * NS_PER_SECOND };
}

static inline bool deadline_has_passed(struct deadline deadline)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline.end_ns;
}
