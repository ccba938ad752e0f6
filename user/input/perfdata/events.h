/* What a recording's events mean, in the profile's terms. */
#pragma once

#include "data_source.h"
#include "input/perfdata/recording.h"
#include "profile/profile.h"

/* SOURCE_NONE unless its samples are memory accesses. */
enum source recorded_source(const struct recording *recording, const struct recorded_event *event);
/* For an event whose source measures levels. */
struct access_rule recorded_access_rule(const struct recording *recording,
					const struct recorded_event *event);
/* Its index in the profile, or -1 if that has too many. Kinds of core share one event. */
int recorded_event_add(const struct recording *recording, const struct recorded_event *event,
		       struct profile *profile);
