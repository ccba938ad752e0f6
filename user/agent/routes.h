/* What the agent answers to each path. No request names a file, or waits for the sampling thread's
 * lock. */
#pragma once

#include "agent/live_requests.h"
#include "agent/metrics.h"
#include "agent/page.h"

struct routes {
	struct store *stores[PROFILE_KINDS]; /* NULL for a kind that is not sampled */
	struct metrics *metrics;
	struct live_requests *requests;
	int64_t healthy_until_us; /* atomic: the sampling thread keeps it ahead */
	struct page_maker *pages;
};

struct request {
	const char *path;
	/* NULL if the query does not have it. */
	const char *(*argument)(const struct request *request, const char *name);
	void *connection;
	const char *unknown_argument; /* the name of one that no route takes, or NULL */
	bool wants_html;
};

struct reply {
	unsigned int status;
	const char *content_type;
	GBytes *body;
};

bool routes_take_argument(const char *name);
struct reply routes_answer(struct routes *routes, const struct request *request);
struct reply reply_text(unsigned int status, const char *text);
