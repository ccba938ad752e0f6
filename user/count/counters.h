/* What `stat` counts: one counter for each name, made of the events that the name stands for. */
#pragma once

#include "event/catalog.h"

#define COUNTERS_MAX 256

struct counter {
	const char *name;
	guint first; /* its events, in counters.events */
	guint count;
	char *problem;	  /* why it is not counted; NULL if it is */
	char *scope;	  /* set by counters_describe */
	const char *unit; /* NULL for a plain count */
};

struct counters {
	struct catalog *catalog;
	GPtrArray *events;
	GArray *list;	  /* struct counter */
	GPtrArray *notes; /* sentences for the user */
};

/* `texts` is each -e; empty for the usual events. The catalog must outlive the counters. */
struct counters *counters_create(struct catalog *catalog, const GPtrArray *texts, GError **error);
void counters_destroy(struct counters *counters);
DEFINE_AUTOPTR(counters, counters_destroy)

#define counter_at(counters, index) (&g_array_index((counters)->list, struct counter, index))
#define counter_event(counters, counter, index)                                                    \
	((struct event *)(counters)->events->pdata[(counter)->first + (index)])

bool event_is_uncore(const struct event *event);
/* Whether the counter has an event for each kind of core. */
bool counter_covers_cores(const struct counters *counters, const struct counter *counter);

void counters_note(struct counters *counters, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Where kernel code may not be watched, counts user code alone, as perf does, and says so. */
void counters_limit_to_privilege(struct counters *counters);
/*
 * Once the events are open: gives each counter its scope, and notes problems and caveats. Fails if
 * nothing can be counted. For a later run of the same counters, it does nothing.
 */
bool counters_describe(struct counters *counters, const char *whom, GError **error);
