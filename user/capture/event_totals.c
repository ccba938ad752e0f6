#include "capture/event_totals.h"

#include <inttypes.h>

#include "base/notice.h"
#include "base/text.h"

/* A virtual CPU's clock runs on while the CPU does not, so a small gap means nothing. */
#define LEAST_MISSING_SHARE 0.05
/* A rate in hertz starts from a tiny period, so the first tick of a sound run can be throttled. */
#define LEAST_THROTTLED_SHARE 0.01

/* An event of one kind of core is not running while its thread is on the other. */
static double multiplexing_factor(const struct event *event, struct event_reading reading)
{
	return reading.running_ns && !event->cpus ? (double)reading.enabled_ns / reading.running_ns
						  : 1;
}

/*
 * The kernel skips the program, uncounted, while another runs and during any map syscall. The
 * counter runs on, so the periods that the program saw then add up to less than its count.
 */
static double missing_share(const struct event *event, struct event_reading reading,
			    struct event_seen seen)
{
	bool counts_dropped_modes =
		event_is_clock(event) && (event->user_only || event->kernel_only);
	double unfinished_periods = (double)seen.weight / seen.samples * reading.places;
	double missing = (double)reading.count - seen.weight - unfinished_periods;

	if (counts_dropped_modes || missing < LEAST_MISSING_SHARE * reading.count)
		return 0;
	return missing / seen.weight;
}

/* The samples that would have come, had each throttled tick gone on as it began. */
static double throttled_samples(struct throttling throttled)
{
	return throttled.running_ns
		       ? (double)throttled.samples * throttled.stopped_ns / throttled.running_ns
		       : 0;
}

static struct event_total estimate(const struct event *event, struct event_reading reading,
				   struct event_seen seen)
{
	double factor = multiplexing_factor(event, reading);

	if (event->counted_only || !seen.weight)
		return (struct event_total){ .count =
						     event->counted_only * reading.count * factor };

	double busy = seen.taken * missing_share(event, reading, seen);
	double throttled = throttled_samples(seen.throttled);
	/* The counter also ran for tasks outside the target, and stood still while throttled. */
	double count = reading.count * factor * (seen.taken + throttled) / seen.samples;

	return (struct event_total){
		.count = event->source == SOURCE_COUNTERS ? count : (double)seen.target_weight,
		.multiplexed = factor > 1 + LEAST_MISSING_SHARE ? seen.taken * (factor - 1) : 0,
		/* Before Linux 6.16 a throttled clock runs on, so both would tell of one loss. */
		.skipped = event_is_clock(event) ? MAX(busy, throttled) : busy + throttled,
	};
}

static uint64_t increase(uint64_t *reported, uint64_t now)
{
	uint64_t more = now - MIN(now, *reported);

	*reported += more;
	return more;
}

/* If the kernel allows only one sample in a tick, there is no rate to estimate from. */
static bool throttling_matters(struct event_seen seen)
{
	return MAX(throttled_samples(seen.throttled), seen.throttled.times) >=
	       LEAST_THROTTLED_SHARE * seen.taken;
}

static void tell_of_throttling(struct event_total *reported, const struct event *event,
			       struct event_seen seen, struct profile *profile)
{
	if (!increase(&reported->throttles, seen.throttled.times) || !throttling_matters(seen))
		return;
	profile_add_note(profile,
			 "The kernel throttled %s, so the busiest stretches have too few samples.",
			 event->name);
	if (!reported->warned)
		notice("the kernel throttled %s %s time%s, so the busiest stretches have too few "
		       "samples; %s, as kernel.perf_event_max_sample_rate is %" PRId64,
		       event->name, COUNT_TEXT(seen.throttled.times),
		       seen.throttled.times == 1 ? "" : "s",
		       event->attr.freq ? "lower -F" : "raise -c",
		       machine_sysctl(event->machine, "perf_event_max_sample_rate", 0));
	reported->warned = true;
}

void event_total_report(struct event_total *reported, const struct event *event,
			struct event_reading reading, struct event_seen seen,
			struct profile *profile, uint32_t index)
{
	struct event_total now = estimate(event, reading, seen);
	GTree *unseen = profile->accounting.unseen;

	g_array_index(profile->events, struct profile_event, index).count +=
		increase(&reported->count, now.count);
	tally_add(unseen, "multiplexing", increase(&reported->multiplexed, now.multiplexed));
	tally_add(unseen, "throttled-or-busy", increase(&reported->skipped, now.skipped));
	tell_of_throttling(reported, event, seen, profile);
}
