/* The agent's page: the kept windows of some time, within a part of the agent's memory. */
#pragma once

#include "agent/store.h"

struct page_maker;

/*
 * It borrows the stores. Where that of memory is NULL, it shows what an earlier agent left in
 * `folder`, which may be NULL too.
 */
struct page_maker *page_maker_create(struct store *const stores[PROFILE_KINDS], const char *folder,
				     uint64_t memory_bytes);
/* Makes the pages that are being made, and all later ones, end at once. */
void page_maker_stop(struct page_maker *maker);
void page_maker_destroy(struct page_maker *maker);
bool page_maker_has_memory(const struct page_maker *maker);

struct page_request {
	const char *since; /* as they were given, or NULL */
	const char *until;
	bool needs_waits;
	const char *remark; /* a sentence to show, or NULL */
};

#define NO_WAITS "there are no waits; start the agent with --off-cpu"

/*
 * One is made at a time, and others wait their turn. A wrong request is a usage error; any other
 * error says that too many are waiting.
 */
GBytes *page_make(struct page_maker *maker, const struct page_request *request, GError **error);
/* A page with the problem and the controls for time, but no samples. */
GBytes *page_make_refusal(struct page_maker *maker, const char *problem);
