/* The open perf events of a set of counters. */
#pragma once

#include "count/count_rows.h"

enum placement {
	PLACE_ON_CPUS,
	PLACE_ON_THREADS,   /* just these */
	PLACE_ON_PROCESSES, /* these threads, and the threads that they start */
	PLACE_ON_FAMILIES,  /* these threads, and the threads and processes that they start */
	PLACE_ON_COMMAND,   /* from its exec on, with all its descendants */
};

struct open_counter {
	guint event; /* in counters.events */
	int cpu;     /* -1 if it follows a task */
	int fd;
	bool starts_itself; /* at the exec, or with the leader of its group */
	struct reading last;
};

/*
 * An array of struct open_counter, not yet counting. `places` holds CPUs or thread ids. Uncore
 * events go to their own CPUs, whatever the placement. An event that is refused gives its counter a
 * problem; only a lack of descriptors is an error.
 */
GArray *open_counters_create(struct counters *counters, enum placement placement,
			     const GArray *places, GError **error);
void open_counters_start(const GArray *opened);
/* What it gained since the last call. */
struct reading open_counter_take_gain(struct open_counter *one);
/* Adds what they gained since the last call; only the uncore events, if BPF sums the others. */
void open_counters_read(GArray *opened, bool only_uncore, bool by_cpu, bool by_any_key,
			struct count_rows *counts);
