/* One of a run's profiles, as it is filled from each drain with the samples of its own events. */
#pragma once

#include "capture/budget.h"
#include "capture/event_totals.h"
#include "capture/options.h"
#include "capture/running_time.h"
#include "capture/stack_copies.h"

struct late_accesses;

struct profile_builder {
	enum profile_kind kind;
	const struct capture_options *options;
	const GPtrArray *events; /* of the whole run, as BPF numbers them */
	struct decoder_sources *sources;
	/* Completes a key that has an OBJECT_UNDECODED. Set only in a run with the timer source. */
	void (*complete_access)(struct late_accesses *late, struct count_key *key);
	struct late_accesses *late;
	struct event_total reported[MAX_EVENTS];
	struct profile *profile;
	struct decoder *decoder;
	struct running_time *running; /* NULL unless an event is `wall` */
};

/* Starts a profile, once the members before `reported` are set. */
void profile_builder_begin(struct profile_builder *builder);
void profile_builder_deinit(struct profile_builder *builder);

/* `finished` has the generation's struct finished_samples. */
void profile_builder_add(struct profile_builder *builder, struct count_tables *tables,
			 const struct drained *drained, const GPtrArray *finished,
			 struct profile_room room);
/* Hands the profile over, and starts the next. */
struct profile *profile_builder_take(struct profile_builder *builder,
				     const struct open_events *opened,
				     const struct count_tables *tables);
