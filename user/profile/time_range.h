/* Choosing the agent's windows by time, and the file names that carry a window's time. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Wall-clock time. A bound of 0 is open. */
struct time_range {
	int64_t since_ns;
	int64_t until_ns;
};

/* "now", a time ago such as "10m", or a date and time such as "2026-12-25T14:00", local by default.
 */
bool time_parse(const char *what, const char *text, int64_t *time_ns, GError **error);
/* Refuses one that ends before it starts. */
bool time_range_check(struct time_range range, GError **error);

/* A new "2026-12-25T14:00:00", in local time, as time_parse reads it. */
char *time_describe(int64_t time_ns);

/* A window goes by its middle, so two ranges that meet share none. */
bool time_range_holds(struct time_range range, struct window window);

/* A new name, such as "hotmap-20261225T140000.000Z-10000ms.pb.gz". They sort by time. */
char *window_file_name(struct window window);
/* False unless it is exactly such a name. */
bool window_of_file_name(const char *name, struct window *window);
