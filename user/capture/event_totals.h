/* What the events' own counters say about a window: totals, and samples that BPF never got. */
#pragma once

#include "capture/count_tables.h"
#include "capture/taps.h"
#include "profile/profile.h"

struct event_total {
	uint64_t count;
	uint64_t multiplexed; /* these two are samples */
	uint64_t skipped;
};

/* Each is estimated over the whole run, and a window gets its increase. Zeroed at first. */
struct event_totals {
	struct event_total reported[MAX_EVENTS];
};

/* event_index leads from the array's events to the profile's. */
void event_totals_add(struct event_totals *totals, const GPtrArray *events, const struct taps *taps,
		      const struct count_tables *tables, const uint8_t *event_index,
		      struct profile *profile);
