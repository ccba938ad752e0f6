/* Profiling two commands in turn. Each run is a `hotmap record` or `hotmap mem` of its own. */
#pragma once

#include "compare/runs.h"
#include "input/input.h"

struct alternation_options {
	const char *commands[2]; /* by side, for the shell */
	bool memory;
	uint64_t frequency_hz; /* 0 for the default */
	const char *folder;    /* gets before/N.pb.gz and after/N.pb.gz; NULL to keep nothing */
	/* Its filter's events are also those that are sampled. */
	const struct input_options *input;
};

struct alternation;

struct alternation *alternation_create(const struct alternation_options *options, GError **error);
void alternation_destroy(struct alternation *alternation);
DEFINE_AUTOPTR(alternation, alternation_destroy)

/*
 * Runs each command once, and adds both runs or neither. After SIGINT or SIGTERM it adds none, and
 * sets `interrupted`. A command that fails is an error.
 */
bool alternation_take_turn(struct alternation *alternation, struct runs *runs, bool *interrupted,
			   GError **error);
