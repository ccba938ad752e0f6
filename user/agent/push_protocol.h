/* What a kind of server takes, and what its answers mean. pusher.c queues and retries. */
#pragma once

#include "agent/store.h"

/* One window, as the requests that carry it. */
struct upload {
	char *query;	   /* NULL if there is none */
	GPtrArray *bodies; /* GBytes; none if the window has no samples */
};

static inline void upload_destroy(struct upload *upload)
{
	g_ptr_array_unref(upload->bodies);
	g_free(upload->query);
	g_free(upload);
}
DEFINE_AUTOPTR(upload, upload_destroy)

enum push_result {
	PUSH_ACCEPTED,
	PUSH_REJECTED,	  /* the server will never take this window */
	PUSH_FAILED,	  /* the cause may be the server or this window */
	PUSH_UNAVAILABLE, /* the server would take no window now */
};

struct push_protocol {
	const char *path; /* appended to the user's URL, unless that ends in it */
	const char *content_type;
	/* Its errors are like those of store_read. */
	struct upload *(*prepare)(struct store *store, const char *name, GError **error);
	/* `text` is the start of the answer's body. */
	enum push_result (*classify)(long status, const char *text);
};
