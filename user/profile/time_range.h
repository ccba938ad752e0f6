/* Choosing windows by time, and the agent's file names, which carry a window's time. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Wall-clock time. A bound of 0 is open. A zeroed one holds everything. */
struct time_range {
	int64_t since_ns;
	int64_t until_ns;
	/* The bound counts from the profile's start, until time_range_from is applied. */
	bool since_is_offset;
	bool until_is_offset;
};

/*
 * Each reads one bound: "now", a time ago such as "10m", "+SECONDS" from the profile's start, or a
 * date and time such as "2026-12-25T14:00", local by default.
 */
bool time_parse_since(const char *what, const char *text, struct time_range *range, GError **error);
bool time_parse_until(const char *what, const char *text, struct time_range *range, GError **error);
/* Refuses one that ends before it starts. */
bool time_range_check(struct time_range range, GError **error);

static inline bool time_range_has_offsets(struct time_range range)
{
	return range.since_is_offset || range.until_is_offset;
}

/* The same range in wall-clock time, for a profile that starts then. */
struct time_range time_range_from(struct time_range range, int64_t start_ns);

/* A new "2026-12-25T14:00:00", in local time, as time_parse reads it. */
char *time_describe(int64_t time_ns);

/* Makes it span the window too. Here a zeroed range is an empty one. */
void time_range_widen(struct time_range *range, struct window window);
/* A window goes by its middle, so two ranges that meet share none. */
bool time_range_holds(struct time_range range, struct window window);

/* A new name, such as "hotmap-20261225T140000.000Z-10000ms.pb.gz". They sort by time. */
char *window_file_name(struct window window);
/* False unless it is exactly such a name. */
bool window_of_file_name(const char *name, struct window *window);
