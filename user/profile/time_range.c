#include "profile/time_range.h"

#include <math.h>

#include "base/quantity.h"

#define NAME_PREFIX "hotmap-"
#define NAME_TIME_LENGTH 20
#define LATEST_YEAR 2200

static bool parse_date(const char *text, int64_t *time_ns)
{
	static const char *const completions[] = { "", ":00", "T00:00:00" };
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autofree char *upper = g_strstrip(g_ascii_strup(text, -1));
	const char *colon = strchr(upper, ':');
	size_t zone_at = colon ? colon - upper + strcspn(colon, "Z+-") : strlen(upper);

	for (size_t i = 0; i < G_N_ELEMENTS(completions); i++) {
		g_autofree char *whole = g_strdup_printf("%.*s%s%s", (int)zone_at, upper,
							 completions[i], upper + zone_at);
		g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(whole, local);

		if (date && g_date_time_to_unix(date) > 0 &&
		    g_date_time_get_year(date) < LATEST_YEAR) {
			*time_ns = g_date_time_to_unix(date) * NS_PER_SECOND +
				   g_date_time_get_microsecond(date) * 1000L;
			return true;
		}
	}
	return false;
}

/* As `date +%s` and the time column of CSV give it. No age that we take is so many seconds. */
static bool parse_unix_seconds(const char *text, int64_t *time_ns)
{
	if (!g_regex_match_simple("^[1-7]\\d{9}(\\.\\d+)?$", text, G_REGEX_RAW, 0))
		return false;
	*time_ns = llround(g_ascii_strtod(text, NULL) * 1000) * NS_PER_MS;
	return true;
}

static bool parse_time_of_day(const char *text, int64_t *time_ns)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *today = g_date_time_format(now, "%FT");
	g_autofree char *date = g_strconcat(today, strcspn(text, ":") == 1 ? "0" : "", text, NULL);

	return strchr(text, ':') && parse_date(date, time_ns);
}

static bool time_parse(const char *what, const char *text, int64_t *time_ns, GError **error)
{
	int64_t ago_ns = 0;

	if (g_ascii_strcasecmp(text, "now") == 0 ||
	    quantity_parse_duration(what, text, &ago_ns, NULL)) {
		*time_ns = g_get_real_time() * 1000 - ago_ns;
		return true;
	}
	return parse_date(text, time_ns) || parse_time_of_day(text, time_ns) ||
	       parse_unix_seconds(text, time_ns) ||
	       error_usage(error,
			   "%s: '%s' is not a time; write how long ago, as 10m or 2h; a date, as "
			   "2026-12-25T14:00; or seconds from the profile's start, as +12.5",
			   what, text);
}

static bool parse_bound(const char *what, const char *text, int64_t *time_ns, bool *is_offset,
			GError **error)
{
	*is_offset = *text == '+';
	if (!*is_offset)
		return time_parse(what, text, time_ns, error);
	*time_ns = 0;
	return g_regex_match_simple("^\\+0+(\\.0*)?s?$", text, G_REGEX_RAW, 0) ||
	       quantity_parse_duration(what, text + 1, time_ns, error);
}

bool time_parse_since(const char *what, const char *text, struct time_range *range, GError **error)
{
	return parse_bound(what, text, &range->since_ns, &range->since_is_offset, error);
}

bool time_parse_until(const char *what, const char *text, struct time_range *range, GError **error)
{
	return parse_bound(what, text, &range->until_ns, &range->until_is_offset, error);
}

struct time_range time_range_from(struct time_range range, int64_t start_ns)
{
	/* A saved start may be anything, and the sum must not overflow. */
	start_ns = MIN(start_ns, INT64_MAX / 10 * 9);
	return (struct time_range){
		range.since_ns + (range.since_is_offset ? start_ns : 0),
		range.until_is_offset ? MAX(range.until_ns + start_ns, 1) : range.until_ns,
	};
}

char *time_describe(int64_t time_ns)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(time_ns / NS_PER_SECOND);

	return g_date_time_format(time, "%FT%T");
}

bool time_range_check(struct time_range range, GError **error)
{
	bool is_open = !range.until_ns && !range.until_is_offset;

	return is_open || range.since_is_offset != range.until_is_offset ||
	       range.until_ns > range.since_ns ||
	       error_usage(error, "the time ends before it starts; 10 to 5 minutes ago is "
				  "since 10m and until 5m");
}

void time_range_widen(struct time_range *range, struct window window)
{
	range->since_ns = MIN(range->since_ns ?: INT64_MAX, window.start_ns);
	range->until_ns = MAX(range->until_ns, window.start_ns + MIN(window.duration_ns,
								     INT64_MAX - window.start_ns));
}

bool time_range_holds(struct time_range range, struct window window)
{
	uint64_t middle_ns = (uint64_t)window.start_ns + window.duration_ns / 2;

	return middle_ns >= (uint64_t)range.since_ns &&
	       (!range.until_ns || middle_ns < (uint64_t)range.until_ns);
}

char *window_file_name(struct window window)
{
	g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(window.start_ns / NS_PER_SECOND);
	g_autofree char *seconds = g_date_time_format(start, "%Y%m%dT%H%M%S");

	return g_strdup_printf(NAME_PREFIX "%s.%03ldZ-%ldms.pb.gz", seconds,
			       window.start_ns % NS_PER_SECOND / NS_PER_MS,
			       window.duration_ns / NS_PER_MS);
}

bool window_of_file_name(const char *name, struct window *window)
{
	if (!g_str_has_prefix(name, NAME_PREFIX) ||
	    strlen(name) <= strlen(NAME_PREFIX) + NAME_TIME_LENGTH)
		return false;

	const char *time = name + strlen(NAME_PREFIX);
	g_autofree char *start = g_strndup(time, NAME_TIME_LENGTH);
	uint64_t duration_ms = g_ascii_strtoull(time + NAME_TIME_LENGTH + 1, NULL, 10);

	if (!parse_date(start, &window->start_ns) || duration_ms > INT64_MAX / NS_PER_MS)
		return false;
	/* GLib reads the fraction as a float, which may fall just short. */
	window->start_ns = (window->start_ns + NS_PER_MS / 2) / NS_PER_MS * NS_PER_MS;
	window->duration_ns = duration_ms * NS_PER_MS;

	g_autofree char *again = window_file_name(*window);

	return strcmp(name, again) == 0;
}
