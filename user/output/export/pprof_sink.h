/*
 * A pprof file in the making. Joined protobuf messages read as one, so each part is compressed as
 * soon as it is made, and memory holds only the numbering of what was written.
 */
#pragma once

#include "output/export/gzip.h"
#include "output/export/mappings.h"
#include "profile/pprof.h"

/* Sets an optional number, unless it is 0, which is how an absent one reads. */
#define PPROF_SET(message, field, value) ((message).has_##field = ((message).field = (value)) != 0)

/* Appends one item to a repeated field of the Profile. */
#define PPROF_APPEND(sink, field, item)                                                            \
	pprof_sink_put(sink,                                                                       \
		       &(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),    \
					  .n_##field = 1, .field = &(typeof(item)){ item } })

struct pprof_sink {
	FILE *stream;
	z_stream zip;
	GByteArray *packed;    /* not yet compressed */
	GHashTable *strings;   /* to their indexes */
	GHashTable *ids;       /* of modules, locations and objects, by address */
	GHashTable *functions; /* a pair of string indexes to its id */
	struct export_mappings mappings;
	GArray *stack_ids; /* the result of pprof_sink_stack */
	uint32_t module_count;
	uint32_t location_count;
	uint32_t object_count;
	uint32_t no_stack_id;
};

void pprof_sink_init(struct pprof_sink *sink, FILE *stream);
/* Completes the file, and frees the sink. */
void pprof_sink_finish(struct pprof_sink *sink);
void pprof_sink_put(struct pprof_sink *sink, const Pprof__Profile *part);

/* Each writes the thing if it is new, and returns its number; NULL gives 0. */
int64_t pprof_sink_string(struct pprof_sink *sink, const char *text);
uint32_t pprof_sink_module(struct pprof_sink *sink, const struct module *module);
uint32_t pprof_sink_object(struct pprof_sink *sink, const struct data_object *object);
/* The ids of its locations, from the leaf; valid until the next stack or object. Never empty. */
GArray *pprof_sink_stack(struct pprof_sink *sink, const struct stack *stack);
