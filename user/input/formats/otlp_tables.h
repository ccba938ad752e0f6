/* The dictionary of an OTLP request that is being read, in the model's terms. */
#pragma once

#include "input/formats/places.h"
#include "profile/otlp/attributes.h"

/* Its texts are the profile's. */
struct otlp_attribute {
	const char *key;  /* never NULL */
	const char *text; /* NULL for a number, or a value of another type */
	uint64_t number;
	int label; /* the enum pprof_label that it carries, or -1 */
};

struct otlp_tables {
	struct profile *profile;
	bool is_damaged;    /* something refers to an entry that is not there */
	GHashTable *labels; /* an attribute's key to its enum pprof_label, plus one */
	GArray *strings, *attributes, *mappings, *functions, *places, *stacks;
};

/* It must be deinitialised even if this fails. */
bool otlp_tables_init(struct otlp_tables *tables, struct profile *profile,
		      const Otlp__Dictionary *dictionary, GError **error);
void otlp_tables_deinit(struct otlp_tables *tables);

/* For an entry that is not there, these set is_damaged and give an empty one. "" is NULL. */
const char *otlp_tables_string(struct otlp_tables *tables, int32_t index);
const struct stack *otlp_tables_stack(struct otlp_tables *tables, int32_t index);
struct otlp_attribute otlp_tables_attribute(struct otlp_tables *tables, int32_t index);
struct otlp_attribute otlp_tables_pair(struct otlp_tables *tables, const Otlp__KeyValue *pair);

/* The attribute of a message that has this key, or an empty one. */
#define OTLP_FIND(tables, message, key)                                                            \
	otlp_tables_find(tables, (message)->attributes, (message)->n_attributes, key)
struct otlp_attribute otlp_tables_find(struct otlp_tables *tables, const int32_t *indexes,
				       size_t count, const char *key);
