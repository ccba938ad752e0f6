/* Requests for the next N seconds, which the server's threads hand to the sampling thread. */
#pragma once

#include "profile/profile.h"

struct live_requests;

struct live_requests *live_requests_create(void);
void live_requests_destroy(struct live_requests *requests);

/* Blocks for the duration. NULL if too many wait already, or the agent is stopping. */
struct profile *live_requests_await(struct live_requests *requests, enum profile_kind kind,
				    int64_t duration_ns);

/* For the sampling thread: whether a request should start or end, which takes a new slice. */
bool live_requests_need_slice(struct live_requests *requests);
/* Gives a slice to the requests that run, and starts or ends those of its kind that are due. */
void live_requests_add_slice(struct live_requests *requests, const struct profile *slice);
/* Ends every request with what it has, and takes no more. */
void live_requests_close(struct live_requests *requests);
