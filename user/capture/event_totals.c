#include "capture/event_totals.h"

/* A virtual CPU's clock runs on while the CPU does not, so a small gap means nothing. */
#define LEAST_MISSING_SHARE 0.05

/*
 * The kernel skips the program, uncounted, when it throttles an event and during any map syscall.
 * The counter runs on, so the periods that the program saw then add up to less than its count.
 */
static double missing_share(const struct event *event, struct tap_reading reading,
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

void event_totals_add(struct event_totals *totals, const GPtrArray *events, const struct taps *taps,
		      const struct count_tables *tables, const uint8_t *event_index,
		      struct profile *profile)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		struct tap_reading reading = taps_read(taps, i), before = totals->readings[i];
		struct event_seen seen = count_tables_seen(tables, i), earlier = totals->seen[i];

		totals->readings[i] = reading;
		totals->seen[i] = seen;
		reading.count -= before.count;
		reading.enabled_ns -= before.enabled_ns;
		reading.running_ns -= before.running_ns;
		seen = (struct event_seen){ seen.weight - earlier.weight,
					    seen.samples - earlier.samples,
					    seen.taken - earlier.taken };

		/* An event of one kind of core is not running while its thread is on the other. */
		double scale = reading.running_ns && !event->cpus
				       ? (double)reading.enabled_ns / reading.running_ns
				       : 1;

		if (event->counted_only)
			g_array_index(profile->events, struct profile_event, event_index[i])
				.count += reading.count * scale;
		if (!seen.weight)
			continue;
		if (scale > 1 + LEAST_MISSING_SHARE)
			tally_add(profile->accounting.unseen, "multiplexing",
				  seen.taken * (scale - 1));
		tally_add(profile->accounting.unseen, "throttled-or-busy",
			  seen.taken * missing_share(event, reading, seen));
	}
}
