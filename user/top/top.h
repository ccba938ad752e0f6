/* Runs the live view until the user leaves it. */
#pragma once

#include "live/recorder.h"
#include "profile/filter.h"
#include "profile/names.h"

struct top_times {
	int64_t refresh_ns;
	int64_t window_ns;   /* how far back the view reaches */
	int64_t duration_ns; /* 0 for no end */
};

/* Returns the command's status, unless it sets the error. */
int top_watch(const struct recorder_options *options, const struct profile_filter *filter,
	      const struct top_times *times, enum inlines inlines, GError **error);
/* The same view of a profile that does not change, which it takes over. */
bool top_browse(struct profile *profile, enum inlines inlines, GError **error);
