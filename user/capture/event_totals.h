/* What the events' own counters say about a window: totals, and samples that BPF never got. */
#pragma once

#include "capture/count_tables.h"
#include "capture/taps.h"
#include "profile/profile.h"

/* The readings at the end of the last window; zeroed at first. */
struct event_totals {
	struct tap_reading readings[MAX_EVENTS];
	struct event_seen seen[MAX_EVENTS];
};

/* event_index leads from the array's events to the profile's. */
void event_totals_add(struct event_totals *totals, const GPtrArray *events, const struct taps *taps,
		      const struct count_tables *tables, const uint8_t *event_index,
		      struct profile *profile);
