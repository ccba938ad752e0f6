/*
 * What shares are made of. A sample's weight is its period: the cycles, nanoseconds or other events
 * that it stands for. Where periods differ, counts of samples would give wrong shares.
 */
#pragma once

#include "profile/profile.h"

/*
 * Whether the samples of one series are compared by weight. Not if they have none; nor with loads
 * and stores from PEBS, which sees every store but only slow loads, so that these would vanish.
 */
bool weights_compare(const struct profile *profile);
/* The same for a view that adds up all series: cycles and page faults have no common unit. */
bool weights_add_up(const struct profile *profile);
/* Whether, within some series, shares by weight differ from shares by samples. */
bool periods_differ(const struct profile *profile);
/* The same, but for waits, whose views speak of time and need no note. */
bool periods_need_note(const struct profile *profile);
#define SHARES_ARE_OF_PERIODS "Periods differ, so shares are of summed periods, not of samples."

/* What the event's weights measure: "time", "accesses", "faults" or "events". */
const char *weight_name(const struct profile_event *event);

static inline uint64_t sample_amount(const struct sample_values *values, bool by_weight)
{
	return by_weight ? values->weight : values->samples;
}
