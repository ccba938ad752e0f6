/* From the ticks in SPE's records to the time of the kernel's, by perf_event_mmap_page's terms. */
#pragma once

#include <stdint.h>

struct tick_clock {
	uint64_t shift, multiplier, zero;
	uint64_t cycles, mask; /* of a counter with fewer than 64 bits; else the mask is 0 */
};

/* 0 if either is missing. */
static inline uint64_t tick_clock_time(const struct tick_clock *clock, uint64_t ticks)
{
	if (!ticks || !clock->multiplier)
		return 0;
	/* The kernel may have moved `cycles` on since the record was written. */
	if (clock->mask) {
		uint64_t since = (ticks - clock->cycles) & clock->mask;

		ticks = clock->cycles + since - (since > clock->mask / 2 ? clock->mask + 1 : 0);
	}
	return clock->zero +
	       (uint64_t)((unsigned __int128)ticks * clock->multiplier >> clock->shift % 64);
}
