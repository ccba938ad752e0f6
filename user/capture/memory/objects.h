/* The user-space side of bpf/memory/objects.h: which data object an address was in. */
#pragma once

#include "capture/budget.h"
#include "capture/options.h"
#include "counts.h"
#include "profile/profile.h"

struct decoder;
struct decoder_sources;
struct objects;
struct sampler_bpf;

/* Before the load. It takes its tables out of the budget. */
bool objects_configure(struct sampler_bpf *bpf, const struct capture_options *options,
		       struct budget *budget, GError **error);
/* Starts following what the target maps and allocates. It borrows all three. */
struct objects *objects_create(struct sampler_bpf *bpf, const struct capture_options *options,
			       const struct decoder_sources *sources);
void objects_destroy(struct objects *objects);

void objects_serve(struct objects *objects, const struct object_message *message);
/* Sets the object and its offset in `decoded`, from key->object, whose kind is not 0. */
void objects_decode(struct decoder *decoder, const struct count_key *key,
		    struct sample_key *decoded);
/* Notes in a finished profile what could not be followed. */
void objects_finish(struct objects *objects, struct profile *profile);
/* Between two profiles, before files are pruned: lets go of what has ended, and keeps the rest. */
void objects_prune(struct objects *objects);
