/* A wait event's time by thread group and state, and its waits by where the program made them. */
#pragma once

#include "analysis/rows.h"

/* The threads of one program whose names differ only in digits, within one row of --by. */
struct thread_group {
	const struct row *row;
	const char *name; /* "postgres", or "java/pool-#-thread-#" */
	uint8_t event;
	uint32_t threads;
	uint64_t total_ns;
	uint64_t state_ns[STATE_COUNT];
};

struct wait_waker {
	const char *text; /* as wait_append_waker gives it; NULL for none */
	uint64_t total_ns;
};

#define WAIT_MOST_WAKERS 2

struct wait_entry {
	const struct thread_group *group;
	enum thread_state state;
	bool is_idle;	  /* its threads slept all the time */
	const char *path; /* as wait_append_path gives it; empty without a stack */
	const char *call; /* as wait_append_call gives it, of the heaviest sample */
	uint32_t threads;
	uint64_t total_ns;
	uint64_t count; /* of the waits that ended */
	/* Both are good to an eighth, and 0 if they are not known. */
	uint64_t median_ns;
	uint64_t longest_ns;
	struct wait_waker wakers[WAIT_MOST_WAKERS]; /* the heaviest first */
};

struct wait_list {
	struct rows *rows;  /* by the keys, less `state` */
	GPtrArray *groups;  /* struct thread_group, by event, then the heaviest first */
	GPtrArray *entries; /* struct wait_entry, by event, idle ones last, the heaviest first */
	GStringChunk *texts;
};

/* Whether the keys leave it to the list to say where in the code a wait is. */
bool wait_list_suits(const struct by_keys *by);
/* Of the samples of wait events. */
struct wait_list *wait_list_create(const struct profile *profile, const struct by_keys *by);
void wait_list_destroy(struct wait_list *list);
DEFINE_AUTOPTR(wait_list, wait_list_destroy)
