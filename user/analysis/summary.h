/* What every view says about a whole profile. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* The note of a profile that is not all of its command's run. Saved profiles hold it as it is. */
#define SUMMARY_NOTE_CUT_SHORT "Sampling ended before the command had finished."

/* A new line: "cpu-clock, 99 Hz · pid 4121, user and kernel · 10.0 s · 990 samples, 0 lost". */
char *summary_headline(const struct profile *profile);

/* From the start of its first window to the end of its last; zeros if the times are not known. */
struct window summary_span(const struct profile *profile);
/* The time that its windows cover, which leaves out gaps and counts overlaps once. */
int64_t summary_duration_ns(const struct profile *profile);

/*
 * The latency in cycles that `share` (0 to 1) of the level's samples do not exceed, to within an
 * eighth. False unless the histogram is there and holds at least `samples`.
 */
bool summary_latency_percentile(const struct profile *profile, enum op op, enum level level,
				uint64_t samples, double share, uint64_t *cycles);

/* When the profile ends, in Unix seconds with three decimals. Lives as COUNT_TEXT does. */
#define END_TIME_TEXT(profile) (summary_end_time(profile).text)
struct number_text summary_end_time(const struct profile *profile);
