/*
 * A limit on the CPU time that one binary's types may take. Each walk over DWARF has its own bound,
 * but a crafted file can make their product last for hours.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/quantity.h"

#define ALLOWANCE_SECONDS 10

struct allowance {
	int64_t end_ns;
};

static inline int64_t allowance_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline struct allowance allowance_begin(void)
{
	return (struct allowance){ allowance_now_ns() + ALLOWANCE_SECONDS * NS_PER_SECOND };
}

static inline bool allowance_is_spent(struct allowance allowance)
{
	return allowance_now_ns() > allowance.end_ns;
}
