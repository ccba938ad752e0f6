/* Sends the stores' unsent windows to a server, oldest first, from a thread of its own. */
#pragma once

#include "agent/metrics.h"
#include "agent/push_client.h"

struct pusher;

/* Checks the options. It borrows the rest, and opens no socket yet. */
struct pusher *pusher_create(const struct push_options *options,
			     struct store *const stores[PROFILE_KINDS], struct metrics *metrics,
			     GError **error);
void pusher_start(struct pusher *pusher);
/* Says that a window was added. */
void pusher_wake(struct pusher *pusher);
/* Gives what is left a few seconds to go out. */
void pusher_destroy(struct pusher *pusher);
