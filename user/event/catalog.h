/* Every event name that a machine answers to, in one syntax for all commands. */
#pragma once

#include "event/event.h"

/* Limits of one text, far above what a CPU can count at once. */
#define EVENT_TEXT_MAX_BYTES 16384
#define EVENT_MAX_NAMES 256

struct catalog {
	const struct machine *machine;
	unsigned int item_count;
	unsigned int group_count;
};

struct catalog *catalog_create(const struct machine *machine, const char *model,
			       const char *event_list, GError **error);
void catalog_destroy(struct catalog *catalog);
DEFINE_AUTOPTR(catalog, catalog_destroy)

/*
 * Appends the events of a text such as "cycles:u,{r81d0,cpu/mem-loads/pp}". A name that is right,
 * but not for this machine, gives an event that is marked as unsupported. A wrong one is an error.
 */
bool catalog_parse(struct catalog *catalog, const char *text, GPtrArray *events, GError **error);

/* For the parser. They append what a name, or the terms for a PMU, stand for. */
bool catalog_find_name(struct catalog *catalog, const char *name, GPtrArray *events,
		       GError **error);
bool catalog_find_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
			GPtrArray *events, GError **error);
