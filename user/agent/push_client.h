/* POST requests to one server, with the user's credentials. For one thread at a time. */
#pragma once

#include "agent/protocols/protocol.h"

struct push_options {
	const struct push_protocol *protocol;
	const char *url;
	const char *credentials_path; /* each of these may be NULL */
	const char *tenant;
	const char *authority_path;
};

struct push_client;

/* Checks the options, and opens no socket yet. A request ends early once `cancelled` says so. */
struct push_client *push_client_create(const struct push_options *options,
				       bool (*cancelled)(void *context), void *context,
				       GError **error);
void push_client_destroy(struct push_client *client);
DEFINE_AUTOPTR(push_client, push_client_destroy)

/* The URL, for messages. */
const char *push_client_endpoint(const struct push_client *client);
/* `query` may be NULL. The answer is valid until the next request. */
struct push_answer push_client_post(struct push_client *client, const char *query, GBytes *body);
