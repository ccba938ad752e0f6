/* The user-space side of bpf/lib/objects.h: which data object an address was in. */
#pragma once

#include "counts.h"
#include "profile/profile.h"

struct decoder;
struct objects;

/* Sets the object and its offset in `decoded`, from key->object, whose kind is not 0. */
void objects_decode(struct objects *objects, struct decoder *decoder, const struct count_key *key,
		    struct sample_key *decoded);
