/* The destinations of one run, each in its own format. */
#pragma once

#include "output/common/writer.h"
#include "profile/detail.h"

struct output_request {
	GPtrArray *paths;   /* each -o; empty or NULL for standard output */
	GPtrArray *formats; /* each -f, by name: one, or one for each path */
	struct by_keys by;
	uint32_t levels;  /* --level, as a mask of 1 << enum level; 0 for all */
	bool intervals;	  /* -i: a profile will arrive for each */
	bool offsets;	  /* --offsets */
	uint32_t options; /* a mask of 1 << enum view_option: those that were given */
	bool sort_by_total;
	bool kind_unknown;  /* it is that of a file which is still to be read */
	const char *binary; /* --binary and --symfs, or NULL */
	const char *symfs;
};

struct outputs;

/*
 * Refuses now whatever could not be written later. Nothing appears before the first write. With
 * request->kind_unknown, say PROFILE_MEMORY: default formats follow the profile that is written.
 */
struct outputs *outputs_open(const struct output_request *request, enum profile_kind kind,
			     GError **error);
/* Drops whatever was not finished. */
void outputs_close(struct outputs *outputs);
DEFINE_AUTOPTR(outputs, outputs_close)

/* The least that a source must keep for all of them. */
struct detail outputs_detail(const struct outputs *outputs);
/* Whether any of them shows a file's functions without a symbol as one. */
bool outputs_join_unnamed(const struct outputs *outputs);
bool outputs_have_format(const struct outputs *outputs, const char *name);
bool outputs_use_stdout(const struct outputs *outputs);
/* Sets aside part of --memory for the intervals that are kept until the end. Returns the rest. */
uint64_t outputs_share_memory(struct outputs *outputs, uint64_t total_bytes);

/* Takes the whole run or, with intervals, the next one. */
bool outputs_write(struct outputs *outputs, const struct profile *profile, GError **error);
/* Writes the formats that are written once, at the end. */
bool outputs_finish(struct outputs *outputs, GError **error);

/*
 * The same destinations for what is not one profile, such as counts. `formats` names those that
 * are allowed, up to a NULL; the first is the default.
 */
struct outputs *outputs_open_records(const struct output_request *request,
				     const char *const *formats, GError **error);
typedef bool records_writer(const char *format, const struct view *view, FILE *stream,
			    const void *context, GError **error);
/* Calls `write` for each destination, and commits what it wrote. There is nothing to finish. */
bool outputs_write_records(struct outputs *outputs, records_writer *write, const void *context,
			   GError **error);
