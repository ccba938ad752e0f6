/* The parts of a wait event's stack, and of a profile that has such events beside others. */
#pragma once

#include "profile/profile.h"

static inline bool location_is_state(const struct location *location)
{
	return location->module && location->module->kind == MODULE_STATE;
}

struct wait_stack {
	const struct stack *waiter; /* the thread's own frames; NULL if there are none */
	const struct stack *woken;  /* the frame "[woken by COMM]", or NULL */
};

/* Of another event's sample, the waiter is the whole stack. */
struct wait_stack wait_stack_of(const struct sample_key *key);

/* Whether it has samples of wait events or, with `waits` false, of other events. */
bool profile_has_samples_of(const struct profile *profile, bool waits);
/* Whether all its samples are of wait events; if it has no sample, whether all its events are. */
bool profile_is_of_waits(const struct profile *profile);
bool profile_has_event_of(const struct profile *profile, bool waits);
/* Drops the other kind's events, and counts their samples as filtered out. */
void profile_keep_events_of(struct profile *profile, bool waits);
