#include "analysis/summary.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/rows.h"
#include "base/quantity.h"
#include "profile/merge.h"
#include "profile/waits.h"

#define SEPARATOR " · "
#define LEAST_LEFT_OUT 0.005

struct window summary_span(const struct profile *profile)
{
	return windows_span(profile->windows);
}

static int compare_starts(const void *one, const void *other)
{
	int64_t first = ((const struct window *)one)->start_ns;
	int64_t second = ((const struct window *)other)->start_ns;

	return (first > second) - (first < second);
}

int64_t summary_duration_ns(const struct profile *profile)
{
	g_autoptr(GArray) windows = g_array_copy(profile->windows);
	int64_t duration_ns = 0, covered_until_ns = 0;

	g_array_sort(windows, compare_starts);
	for (guint i = 0; i < windows->len; i++) {
		const struct window *window = &g_array_index(windows, struct window, i);
		int64_t end_ns = window->start_ns + window->duration_ns;

		duration_ns += MAX(end_ns - MAX(window->start_ns, covered_until_ns), 0);
		covered_until_ns = MAX(covered_until_ns, end_ns);
	}
	return duration_ns;
}

struct number_text summary_end_time(const struct profile *profile)
{
	struct window span = summary_span(profile);
	int64_t end_ms = (span.start_ns + span.duration_ns) / NS_PER_MS;
	struct number_text result;

	g_snprintf(result.text, sizeof(result.text), "%" PRId64 ".%03" PRId64, end_ms / 1000,
		   end_ms % 1000);
	return result;
}

/* Neighbours with the same detail share it: "a and b, 99 Hz". */
static void append_events(GString *line, const struct profile *profile)
{
	const struct profile_event *previous = NULL;

	for (guint i = 0; i <= profile->events->len; i++) {
		const struct profile_event *event =
			i < profile->events->len ? profile_event(profile, i) : NULL;

		if (event && event->counted_only)
			continue;
		if (previous && event && previous->detail == event->detail)
			g_string_append(line, " and ");
		else if (previous)
			g_string_append_printf(line, "%s%s%s", previous->detail ? ", " : "",
					       previous->detail ? previous->detail : "",
					       event ? "; " : SEPARATOR);
		if (event)
			g_string_append(line, event->name);
		previous = event;
	}
}

static void append_amount(GString *line, const struct profile *profile)
{
	uint64_t shown = profile->accounting.shown, total_ns = 0;

	if (!profile_is_of_waits(profile)) {
		g_string_append_printf(line, "%s sample%s", COUNT_TEXT(shown),
				       shown == 1 ? "" : "s");
		return;
	}
	for (guint i = 0; i < profile->samples->len; i++)
		total_ns += profile_sample(profile, i)->values.weight;
	g_string_append_printf(line, "%s of threads' time", TIME_TEXT(total_ns));
}

/* The timer counts all of the target's CPU time, also where it takes no samples. */
static void append_time_left_out(GString *line, const struct profile *profile)
{
	double all_ns = 0, shown_ns = 0;
	bool has_kernel = false, has_user = false;

	for (guint i = 0; i < profile->events->len; i++)
		if (profile_event(profile, i)->source == SOURCE_TIMER)
			all_ns += (double)profile_event(profile, i)->count;
	for (guint i = 0; all_ns && i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct stack *stack = sample->key.stack;
		const struct module *module = stack ? stack->location->module : NULL;

		if (event_or_default(profile, sample->key.event)->source != SOURCE_TIMER)
			continue;
		shown_ns += (double)sample->values.weight;
		*(module && module->kind == MODULE_KERNEL ? &has_kernel : &has_user) = true;
	}
	if (all_ns - shown_ns <= LEAST_LEFT_OUT * all_ns)
		return;
	g_string_append_printf(line, SEPARATOR "leaves out %.0f%% of the CPU time",
			       100 * (1 - shown_ns / all_ns));
	if (has_kernel != has_user)
		g_string_append_printf(line, ", %s %s",
				       tally_sum(profile->accounting.lost) ? "with all that is"
									   : "which is",
				       has_user ? "in the kernel" : "in user code");
}

char *summary_headline(const struct profile *profile)
{
	const struct accounting *accounting = &profile->accounting;
	uint64_t filtered = tally_get(accounting->lost, LOST_FILTERED);
	double seconds = (double)summary_duration_ns(profile) / NS_PER_SECOND;
	GString *line = g_string_new(NULL);

	append_events(line, profile);
	if (profile->scope)
		g_string_append_printf(line, "%s" SEPARATOR, profile->scope);
	if (seconds > 0)
		g_string_append_printf(line, "%.*f s" SEPARATOR, seconds < 1 ? 3 : 1, seconds);
	append_amount(line, profile);
	g_string_append_printf(line, ", %s%s lost",
			       COUNT_TEXT(tally_sum(accounting->lost) - filtered),
			       profile_is_of_waits(profile) ? " samples" : "");
	if (filtered)
		g_string_append_printf(line, ", %s filtered out", COUNT_TEXT(filtered));
	append_time_left_out(line, profile);
	return g_string_free(line, false);
}

bool summary_latency_percentile(const struct profile *profile, enum op op, enum level level,
				uint64_t samples, double share, uint64_t *cycles)
{
	const uint64_t *histogram = profile->histograms[op][level];
	uint64_t total = 0, seen = 0;
	uint32_t bucket = 0;

	for (int i = 0; histogram && i < LATENCY_BUCKETS; i++)
		total += histogram[i];
	if (!total || total < samples)
		return false;
	for (; bucket < LATENCY_BUCKETS - 1; bucket++) {
		seen += histogram[bucket];
		if (seen && (double)seen >= share * (double)total)
			break;
	}
	*cycles = (latency_bucket_floor(bucket) + latency_bucket_floor(bucket + 1)) / 2;
	return true;
}
