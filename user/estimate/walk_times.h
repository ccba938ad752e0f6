/* How much of the wait for data in DRAM goes to page walks, by the probes of that data. */
#pragma once

#include "estimate.h"
#include "estimate/scale.h"

struct walk_times;

/* From 0 to 1. */
struct miss_shares {
	double scattered; /* of the samples in DRAM: a line nearby was not cached either */
	double walking; /* of those: in page walks. A scan pays for one, and reads the whole page */
};

struct walk_times *walk_times_create(void);
void walk_times_destroy(struct walk_times *walks);

/* For a probe that found its line in DRAM. */
void walk_times_add(struct walk_times *walks, const struct probe *probe,
		    const struct probe_scale *scale);
/*
 * The shares for an access like the probe's, of which no time is read: from the probes of its
 * instruction, or else of the data around it. False if they are too few.
 */
bool walk_times_share(const struct walk_times *walks, const struct probe *access,
		      struct miss_shares *shares);
