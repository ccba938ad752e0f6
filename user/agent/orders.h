/* Requests for the next N seconds, which the server's threads hand to the sampling thread. */
#pragma once

#include "profile/profile.h"

struct orders;

struct orders *orders_create(void);
void orders_destroy(struct orders *orders);

/* Blocks for the duration. NULL if too many wait already, or the agent is stopping. */
struct profile *orders_await(struct orders *orders, enum profile_kind kind, int64_t duration_ns);

/* For the sampling thread: whether an order should start or end, which takes a new slice. */
bool orders_need_slice(struct orders *orders);
/* Gives a slice to the orders that run, and starts or ends those of its kind that are due. */
void orders_add_slice(struct orders *orders, const struct profile *slice);
/* Ends every order with what it has, and takes no more. */
void orders_close(struct orders *orders);
