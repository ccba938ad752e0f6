/* A profile's intervals: keeping some of them, and summing many into few. */
#pragma once

#include "profile/filter.h"
#include "profile/time_range.h"

/*
 * Keeps the intervals that the range holds, and counts the samples of the others as filtered out.
 * Returns false, and changes nothing, if it holds none.
 */
bool profile_keep_times(struct profile *profile, struct time_range range);

/* A sum of many windows that still tells when things ran. Set the limits, and zero the rest. */
struct timed_sum {
	size_t limit_bytes; /* for profile_writing_bytes */
	bool keeps_stacks;  /* only intervals are joined, so the limit may be passed */
	struct profile *profile;
	int64_t step_ns; /* the longest that a joined interval may be; 0 while none is joined */
	bool without_lines;
	size_t full_bytes; /* above the limit, if nothing more could be given up */
};

/*
 * Adds a part that follows the others in time, and may change it. To stay within the limit,
 * neighbouring intervals are joined, then a function's lines, and then the rarest stacks are cut.
 */
bool timed_sum_add(struct timed_sum *sum, struct profile *part, const struct profile_filter *filter,
		   GError **error);
/* Hands the profile over, with notes on what was given up. NULL if nothing was added. */
struct profile *timed_sum_finish(struct timed_sum *sum);
