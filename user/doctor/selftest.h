/* Samples a pointer chase whose level is known from its size, to check the levels of `mem`. */
#pragma once

#include "profile/profile.h"
#include "sys/machine.h"

enum trial_outcome {
	TRIAL_RIGHT,
	TRIAL_WRONG,
	TRIAL_TOO_FEW, /* too few samples had a level to judge by */
};

extern const char *const trial_outcome_names[];

struct trial {
	uint64_t bytes;
	enum source source;
	enum level expected;
	enum level commonest;
	uint64_t samples;  /* the loads that have a level */
	uint64_t agreeing; /* of those */
	enum trial_outcome outcome;
};

/* The trials that this source can tell apart on this machine, as an array of struct trial. */
GArray *selftest_plan(const struct machine *machine, enum source source);
/* Fills in the results of a trial from its profile. */
void selftest_judge(struct trial *trial, const struct profile *profile);
/* Plans, runs and judges them with the best source here. It takes some seconds for each. */
GArray *selftest_run(GError **error);
