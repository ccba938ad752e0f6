/* A source of perf events, as its folder in sysfs describes it. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"

struct pmu {
	char *name;
	char *path;
	uint32_t type;
	bool is_core;
	bool is_uncore; /* it counts for a whole socket or die, whatever runs there */
	GArray *cpus;	/* of int: where it opens; NULL for everywhere */
};

/* Every PMU in the folder, by name, but that of the (big) cores first. The array owns them. */
GPtrArray *pmus_read(const char *devices);

/* The text of a file in the folder, stripped; NULL if it cannot be read. */
char *sysfs_read(const char *folder, const char *file);
/* The number in caps/NAME, or 0. */
int pmu_capability(const struct pmu *pmu, const char *name);

/* The sorted names in the PMU's "events" or "format" folder. */
GPtrArray *pmu_names(const struct pmu *pmu, const char *folder);
/* The text of FOLDER/NAME + SUFFIX, for a name in any letter case; NULL if there is none. */
char *pmu_lookup(const struct pmu *pmu, const char *folder, const char *name, const char *suffix);
bool pmu_has_event(const struct pmu *pmu, const char *name);

/* Puts the value into the bits that a format such as "config:0-7,32-35" names. */
bool pmu_place_term(const char *format, const char *term, uint64_t value,
		    struct perf_event_attr *attr, GError **error);
