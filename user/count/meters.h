/* The open perf events of a set of counters. */
#pragma once

#include "count/sheet.h"

enum placement {
	PLACE_ON_CPUS,
	PLACE_ON_THREADS,   /* just these */
	PLACE_ON_PROCESSES, /* these threads, and the threads that they start */
	PLACE_ON_COMMAND,   /* from its exec on, with all its descendants */
};

struct meter {
	guint event; /* in counters.events */
	int cpu;     /* -1 if it follows a task */
	int fd;
	bool starts_itself; /* at the exec, or with the leader of its group */
	struct reading last;
};

/*
 * An array of struct meter, not yet counting. `places` holds CPUs or thread ids. Uncore events go
 * to their own CPUs, whatever the placement. An event that is refused gives its counter a problem;
 * only a lack of descriptors is an error.
 */
GArray *meters_open(struct counters *counters, enum placement placement, const GArray *places,
		    GError **error);
void meters_start(const GArray *meters);
/* What it gained since the last call. */
struct reading meter_take_gain(struct meter *meter);
/* Adds what they gained since the last call; only the uncore events, if BPF sums the others. */
void meters_read(GArray *meters, bool only_uncore, bool by_cpu, bool by_any_key,
		 struct sheet *sheet);
