/* The saved windows of one kind of profile: in a folder, or else the latest in memory. Thread-safe.
 */
#pragma once

#include "profile/time_range.h"

struct store_options {
	const char *folder; /* made if it is not there; or NULL */
	int64_t keep_ns;
	uint64_t keep_bytes;
	bool tracks_sending; /* a window counts as unsent until store_mark_sent, across restarts */
};

struct store_status {
	uint64_t bytes;
	uint64_t unsent;
	uint64_t pruned_unsent; /* since the start */
};

struct store;

/* Refuses a folder that cannot be written, or that another agent has. */
struct store *store_open(const struct store_options *options, GError **error);
void store_close(struct store *store);

/* Saves a profile of one window, whole or not at all, and prunes. On a full disk the oldest go. */
bool store_add(struct store *store, const struct profile *profile, GError **error);
struct store_status store_status(struct store *store);

/* A new array of the names of windows, oldest first. */
GPtrArray *store_list(struct store *store, struct time_range range);
/* The new name of the oldest unsent window after that one, which may be NULL; or NULL. */
char *store_next_unsent(struct store *store, const char *after);
/*
 * Fails if the window was pruned meanwhile, or is damaged. An error in G_FILE_ERROR's domain says
 * nothing against the window, and may pass.
 */
struct profile *store_read(struct store *store, const char *name, GError **error);
void store_mark_sent(struct store *store, const char *name);
