/* What a kind of server takes, and what its answers mean. pusher.c queues and retries. */
#pragma once

#include "agent/protocols/upload.h"

struct push_answer {
	long status;	     /* 0 if no answer came */
	const GString *body; /* its start */
	GString *text;	     /* for people: the body's first words, or why none came */
	int64_t retry_after_seconds;
};

enum push_result {
	PUSH_ACCEPTED,
	PUSH_PARTLY_REJECTED, /* the server took this request, and dropped some of it for good */
	PUSH_REJECTED,	      /* the server will never take this window */
	PUSH_FAILED,	      /* the cause may be the server or this window */
	PUSH_UNAVAILABLE,     /* the server would take no window now */
};

struct push_protocol {
	const char *option; /* that takes the URL */
	const char *example_url;
	const char *path; /* appended to the user's URL, unless that ends in it */
	const char *content_type;
	const char *content_encoding; /* or NULL */
	/* It may change the window. An error in G_FILE_ERROR's domain may pass. */
	struct upload *(*prepare)(struct profile *window, GError **error);
	/* It may rewrite the answer's text. */
	enum push_result (*classify)(const struct push_answer *answer);
};
