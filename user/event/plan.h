/* Chooses the events of a sampling run, with attributes that make every sample reach BPF. */
#pragma once

#include "event/event.h"

struct sampling_request {
	enum profile_kind kind;
	GPtrArray *event_texts;	       /* each -e; empty or NULL for the default */
	uint64_t frequency_hz;	       /* -F, or 0 */
	uint64_t period;	       /* -c, or 0 */
	enum source source;	       /* --source, or SOURCE_NONE for the best one here */
	enum op op;		       /* --op, or OP_UNKNOWN for both */
	uint32_t least_latency;	       /* --ldlat, or 0 */
	uint64_t memory_timer_hz;      /* the default rate of --source timer, or 0 for 499 */
	bool wakers;		       /* --wakers */
	bool branches;		       /* -b */
	bool default_beside_waits;     /* off-cpu alone does not replace the default event */
	const char *event_list;	       /* --event-list: a vendor's JSON file, or NULL */
	const struct machine *machine; /* NULL for the one that we run on */
};

struct sampling_plan {
	GPtrArray *events; /* struct event, complete but for `disabled` and `inherit` */
	GPtrArray *notes; /* sentences for the user: which source was chosen and why, and caveats */
	bool reports_hitm;
};

/* Tries each event on ourselves, so that what cannot work here is refused or passed over now. */
struct sampling_plan *sampling_plan_create(const struct sampling_request *request, GError **error);
void sampling_plan_destroy(struct sampling_plan *plan);
DEFINE_AUTOPTR(sampling_plan, sampling_plan_destroy)

/* If both have a timer at the same rate, one interrupt serves the two. */
void sampling_plan_share_timer(const struct sampling_plan *stacks, struct sampling_plan *memory);
