/* The mappings that pprof and OTLP want, made up from the locations that are written. */
#pragma once

#include "profile/profile.h"

/* The locations of a module whose addresses are the same distance from their offsets. */
struct export_mapping {
	const struct module *module;
	uint64_t bias;
	uint64_t start, limit; /* of their addresses */
	uint32_t id;	       /* from 1, in the order in which they were added */
};

struct export_mappings {
	GHashTable *set;
	GPtrArray *list; /* struct export_mapping */
};

void export_mappings_init(struct export_mappings *mappings);
void export_mappings_deinit(struct export_mappings *mappings);
/* The id of the location's mapping, which is added or widened. */
uint32_t export_mappings_add(struct export_mappings *mappings, const struct location *location);
