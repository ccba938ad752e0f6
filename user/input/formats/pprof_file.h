/*
 * A pprof file that is being read. Its parts refer to each other in any order, so the whole is held
 * as bytes, and each kind of part is unpacked in turn, one part at a time.
 */
#pragma once

#include "base/error.h"
#include "profile/labels.h"

#define NO_VALUE SIZE_MAX

struct pprof_value_type {
	const char *name;
	const char *unit;
	/* Of all samples, in another tool's file. */
	bool has_positive, has_negative;
	bool has_uncounted; /* some sample has this value, and no count of samples */
};

struct pprof_file {
	struct profile *profile;
	const uint8_t *bytes;
	size_t size;
	bool is_ours;
	bool is_damaged; /* a part refers to one that is not there */

	GPtrArray *strings;
	GPtrArray *modules;
	GPtrArray *objects;
	GHashTable *mappings;  /* by id, as the next two */
	GHashTable *functions; /* struct source_line */
	GHashTable *locations;
	GHashTable *labels; /* an interned name to its enum pprof_label, plus one */
	GArray *value_types;

	/* Which of a sample's values hold what, or NO_VALUE. */
	size_t samples_value;
	size_t weight_values[PROFILE_MAX_EVENTS];
	size_t latency_value;
	size_t latency_samples_value;

	const char *program; /* names the samples of other tools, which have no tasks */
};

/* Takes one unpacked part; its type is that of the field. */
typedef bool pprof_visitor(struct pprof_file *file, const void *part, GError **error);

/* Visits each part in the Profile's field of this name. */
bool pprof_file_visit(struct pprof_file *file, const char *name, pprof_visitor *visit,
		      GError **error);
/* Checks the framing, and fills file->strings. */
bool pprof_file_index(struct pprof_file *file, GError **error);
/* The last value of the Profile's numeric field of this name, or 0. */
int64_t pprof_file_number(const struct pprof_file *file, const char *name);

/* These give NULL for 0, and set is_damaged for what is not there. */
const char *pprof_file_string(struct pprof_file *file, int64_t index);
const void *pprof_file_item(struct pprof_file *file, const GPtrArray *items, uint64_t number);
const void *pprof_file_find(struct pprof_file *file, GHashTable *by_id, uint64_t id);

/* The index of the value with this name, which may be NULL; or NO_VALUE. */
size_t pprof_find_value(const struct pprof_file *file, const char *name);
/* Makes one value of another tool's file the profile's event. `asked` is from -e, or NULL. */
bool pprof_choose_value(struct pprof_file *file, const char *asked, GError **error);

/* hotmap's additions, in pprof_additions.c. */
pprof_visitor pprof_read_header, pprof_read_event, pprof_read_window, pprof_read_module;
pprof_visitor pprof_read_histogram, pprof_read_listing, pprof_read_layout;
