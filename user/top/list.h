/* The lists of the live view: a profile summed by function, process, level, data, wait or state. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/inlines.h"

enum list_kind {
	LIST_FUNCTIONS,
	LIST_PROCESSES,
	LIST_LEVELS,
	LIST_OBJECTS,
	LIST_WAITS,
	LIST_STATES,
	/* Of the function of the last step. No step has this kind. */
	LIST_CALLERS,
};

/* An entry that the user opened. Functions come last, each a caller of the one before. */
struct list_step {
	enum list_kind kind;
	char *key;
	char *name;
};

struct list_query {
	enum list_kind kind;
	uint8_t series;
	enum inlines inlines;
	const GArray *steps; /* struct list_step; only the samples of all of them count */
};

struct list_entry {
	char *key; /* the same in every profile */
	char *name;
	const char *detail; /* a function's module, a level's op or a wait's state; may be NULL */
	uint64_t self;
	uint64_t total; /* a function's, with all that it calls */
	struct sample_values values;
	struct hidden_code hidden; /* its weight is a part of `self` */
	uint64_t by_level[LEVEL_COUNT];
	double missed_share; /* of a cache level's loads, else negative */
	const struct sample_key *example;
	guint last_counted; /* the index of a sample, plus one */
};

/* It points into the profile. */
struct list {
	GPtrArray *entries; /* struct list_entry */
	struct list_entry all;
	bool by_weight; /* the entries' amounts are weights, not samples */
};

/* `tree` is the profile's, with no option but the query's inlines. */
struct list *list_create(const struct profile *profile, const struct call_tree *tree,
			 const struct list_query *query);
void list_destroy(struct list *list);
DEFINE_AUTOPTR(list, list_destroy)

/* Whether the entry's name or detail holds the text, in any letter case. */
bool list_entry_matches(const struct list_entry *entry, const char *text);

/* Whether the query, or the text that its entries must match, chooses among levels. */
bool list_query_cuts_levels(const struct list_query *query, const char *text);

/* A new profile of just the samples behind the entries that match the text. */
struct profile *list_extract(const struct profile *profile, const struct list_query *query,
			     const char *text, GError **error);
