/* The names that outputs and options use for the model's enums. They never change. */
#pragma once

#include "profile/profile.h"

extern const char *const op_names[OP_COUNT];
extern const char *const level_names[LEVEL_COUNT];
extern const char *const source_names[SOURCE_COUNT];
extern const char *const state_names[STATE_COUNT];

/* The index of the name in any letter case, or -1. */
#define NAME_INDEX(names, name) name_index(names, G_N_ELEMENTS(names), name)
int name_index(const char *const *names, size_t count, const char *name);

/* The keys of --by. */
enum by_key {
	BY_LEVEL,
	BY_PROCESS,
	BY_THREAD,
	BY_CGROUP,
	BY_CPU,
	BY_NODE,
	BY_STATE,
	BY_DSO,
	BY_FUNCTION,
	BY_LINE,
	BY_INSTRUCTION,
	BY_DATA,
	BY_FIELD,
	BY_CACHELINE,
	BY_PAGE,
	BY_COUNT,
};

extern const char *const by_key_names[BY_COUNT];

/* The values of --inlines; analysis/inlines.h has their rules. */
enum inlines {
	INLINES_DEFAULT, /* as INLINES_ALL; views for people replace it by INLINES_OWN */
	INLINES_OWN,
	INLINES_ALL,
	INLINES_NONE,
	INLINES_COUNT,
};

extern const char *const inlines_names[INLINES_COUNT];

/* Each key at most once, in the user's order. */
struct by_keys {
	enum by_key keys[BY_COUNT];
	unsigned int count;
	/* A file's functions without a symbol count as one, "[libfoo.so.1]". */
	bool unnamed_by_file;
	/* Data that has no name of its own goes by its field, as "struct node.next (heap)". */
	bool data_by_type;
	enum inlines inlines; /* which function and line a sample is charged to */
};

bool by_keys_has(const struct by_keys *by, enum by_key key);

/* Whether it gives stacks a root frame, or changes the one they have. */
static inline bool by_key_splits_stacks(enum by_key key)
{
	return key == BY_PROCESS || key == BY_THREAD || key == BY_CGROUP || key == BY_STATE;
}

/* Whether the CPU gives each of the source's samples its level and latency. */
static inline bool source_is_measured(enum source source)
{
	return source == SOURCE_PEBS || source == SOURCE_IBS || source == SOURCE_SPE ||
	       source == SOURCE_MARKED;
}

/* Whether the source's levels are estimates, and its shares are of time instead of accesses. */
static inline bool source_is_estimate(enum source source)
{
	return source == SOURCE_TIMER;
}
