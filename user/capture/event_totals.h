/* What the events' own counters say about a window: totals, and samples that BPF never got. */
#pragma once

#include "capture/count_tables.h"
#include "capture/open_events.h"
#include "profile/profile.h"

struct event_total {
	uint64_t count;
	uint64_t multiplexed; /* these two are samples */
	uint64_t skipped;
	uint64_t throttles;
	bool warned;
};

/*
 * Each is estimated over the whole run, and the profile gets its increase since `reported`, which
 * is zeroed at first. `index` is the event's in the profile. Throttling that matters also gives a
 * note in that profile, and one notice in the run.
 */
void event_total_report(struct event_total *reported, const struct event *event,
			struct event_reading reading, struct event_seen seen,
			struct profile *profile, uint32_t index);
