/* Finishes the stacks that BPF copied out because a table was not loaded yet. */
#pragma once

#include "capture/decoder.h"
#include "capture/ring_reader.h"

/* A sample with its user stack. It waits for its generation's paths, which its key refers to. */
struct finished_sample {
	struct count_key key;
	struct count_value value;
	GArray *user_frames;
};

void finished_sample_destroy(struct finished_sample *sample);

/*
 * Unwinds a MESSAGE_STACK_COPY, loading the tables that it needs. A sample is added to the array of
 * its generation; an allocation site goes to the contexts.
 */
void stack_copy_finish(const struct received *received, const struct decoder_sources *sources,
		       GPtrArray *finished[GENERATIONS]);
