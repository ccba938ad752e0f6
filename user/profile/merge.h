/* Adding one profile to another; adding it to an empty one makes a copy. */
#pragma once

#include "base/error.h"
#include "profile/filter.h"

/*
 * Adds all that `part` holds, and keeps each of its windows. Afterwards `sum` does not point into
 * it. Labels on which they differ are dropped. Samples that do not pass the filter, which may be
 * NULL, are lost under LOST_FILTERED. Fails if the kinds differ or there are too many events.
 */
bool profile_merge(struct profile *sum, const struct profile *part,
		   const struct profile_filter *filter, GError **error);
/* The same, but `sum` is left with one window, so it grows only by samples that are new to it. */
bool profile_merge_joined(struct profile *sum, const struct profile *part,
			  const struct profile_filter *filter, GError **error);
/* As small, and it still lists the times that it covers, but no longer which sample is of which. */
bool profile_merge_untimed(struct profile *sum, const struct profile *part,
			   const struct profile_filter *filter, GError **error);
/* For a part that follows `sum` in time: it joins the last window, which there must be. */
bool profile_merge_into_last(struct profile *sum, const struct profile *part,
			     const struct profile_filter *filter, GError **error);
/*
 * As profile_merge, for a part that follows `sum` in time, with a limit on profile_writing_bytes:
 * from three quarters on the part joins the last window, and at the limit samples keep only event
 * and level.
 */
bool profile_merge_within(struct profile *sum, const struct profile *part, size_t limit_bytes,
			  GError **error);
/* Whether profile_merge_within will give up detail. */
bool profile_is_near_limit(const struct profile *sum, size_t limit_bytes);

/* Whether it has no samples, events or windows. */
bool profile_is_blank(const struct profile *profile);

/* Replaces its windows by one that spans them, so that equal samples of different times merge. */
void profile_join_windows(struct profile *profile);
void profile_drop_branches(struct profile *profile);
/* From the first known start to the last end of the struct windows; zeros if there is none. */
struct window windows_span(const GArray *windows);

/*
 * Calls `take` with each window as a profile of its own, in the order in which they were added,
 * until it fails. What is known only of the whole (losses, histograms, counts) is not in them.
 */
bool profile_for_each_window(const struct profile *profile,
			     bool (*take)(const struct profile *window, void *context,
					  GError **error),
			     void *context, GError **error);
