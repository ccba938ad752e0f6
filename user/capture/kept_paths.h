/*
 * Call paths that outlive their generation. A wait's stack is taken when it starts, and its time is
 * counted when it ends, or at a sweep, perhaps hours later.
 */
#pragma once

#include <glib.h>

#include "counts.h"
#include "stepper/walk.h"

struct kept_paths;

struct kept_paths *kept_paths_create(void);
void kept_paths_destroy(struct kept_paths *paths);

void kept_paths_add_link(struct kept_paths *paths, uint64_t key, const struct path_link *link);
/* A whole user stack that we unwound, as links of which the last has this key. */
void kept_paths_add_walk(struct kept_paths *paths, uint64_t key, const struct walk *walk);
/* Asks for a better walk under the key. The next that is added replaces this one, if it is whole.
 */
void kept_paths_want_again(struct kept_paths *paths, uint64_t key);
bool kept_paths_is_wanted_again(const struct kept_paths *paths, uint64_t key);
/* Whether any was asked for since the last call. */
bool kept_paths_take_wants(struct kept_paths *paths);

/* NULL if there is none. It counts as a use of the link and of its callers. */
const struct path_link *kept_paths_find(struct kept_paths *paths, uint64_t key);
/* How the walk that was added under the key ended; STACK_GOES_ON if none was. */
enum stack_end kept_paths_walk_end(const struct kept_paths *paths, uint64_t key);

size_t kept_paths_bytes(const struct kept_paths *paths);
/*
 * A sweep names every path that a thread still holds. So call the first before one, and the second
 * after the next drain: it forgets what was neither added nor used between them.
 */
void kept_paths_begin_round(struct kept_paths *paths);
void kept_paths_end_round(struct kept_paths *paths);
