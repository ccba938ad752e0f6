/* What the agent answers to each path. No request names a file, or waits for the sampling thread's
 * lock. */
#pragma once

#include "agent/live_requests.h"
#include "agent/metrics.h"

struct routes {
	struct store *stores[PROFILE_KINDS]; /* NULL for a kind that is not sampled */
	struct metrics *metrics;
	struct live_requests *requests;
	int64_t healthy_until_us; /* atomic: the sampling thread keeps it ahead */
	GMutex page_lock;	  /* a page takes much memory, so one is made at a time */
};

struct request {
	const char *path;
	/* NULL if the query does not have it. */
	const char *(*argument)(const struct request *request, const char *name);
	void *connection;
};

struct reply {
	unsigned int status;
	const char *content_type;
	GBytes *body;
};

struct reply routes_answer(struct routes *routes, const struct request *request);
struct reply reply_text(unsigned int status, const char *text);
