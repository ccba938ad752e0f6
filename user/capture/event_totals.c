#include "capture/event_totals.h"

/* A virtual CPU's clock runs on while the CPU does not, so a small gap means nothing. */
#define LEAST_MISSING_SHARE 0.05

/* An event of one kind of core is not running while its thread is on the other. */
static double multiplexing_factor(const struct event *event, struct event_reading reading)
{
	return reading.running_ns && !event->cpus ? (double)reading.enabled_ns / reading.running_ns
						  : 1;
}

/*
 * The kernel skips the program, uncounted, when it throttles an event and during any map syscall.
 * The counter runs on, so the periods that the program saw then add up to less than its count.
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

static struct event_total estimate(const struct event *event, struct event_reading reading,
				   struct event_seen seen)
{
	double factor = multiplexing_factor(event, reading);

	if (event->counted_only || !seen.weight)
		return (struct event_total){ .count =
						     event->counted_only * reading.count * factor };
	return (struct event_total){
		/* The counter also ran for tasks outside the target. */
		.count = event->source == SOURCE_COUNTERS
				 ? reading.count * factor * seen.taken / seen.samples
				 : 0,
		.multiplexed = factor > 1 + LEAST_MISSING_SHARE ? seen.taken * (factor - 1) : 0,
		.skipped = seen.taken * missing_share(event, reading, seen),
	};
}

static uint64_t increase(uint64_t *reported, uint64_t now)
{
	uint64_t more = now - MIN(now, *reported);

	*reported += more;
	return more;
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
}
