/*
 * Deferred call chains (perf record --call-graph fp,defer). Such a sample has a cookie in place of
 * its user frames, which follow in a record of their own when the thread returns to user mode.
 */
#pragma once

#include "input/perfdata/sample.h"

struct deferred_chains;

/* `deliver` gets each sample once: with its user_chain, or without if that never came. */
struct deferred_chains *deferred_chains_create(const struct recording *recording,
					       void (*deliver)(const struct recorded_sample *sample,
							       void *context),
					       void *context);
void deferred_chains_destroy(struct deferred_chains *chains);

/* `sample` is the parsed record. It is delivered at once unless it has to wait. */
void deferred_chains_add_sample(struct deferred_chains *chains, const struct record *record,
				struct recorded_sample *sample);
/* Takes a RECORD_CALLCHAIN_DEFERRED. */
void deferred_chains_add_frames(struct deferred_chains *chains, const struct record *record);
/* Delivers the samples that still wait. */
void deferred_chains_flush(struct deferred_chains *chains);
