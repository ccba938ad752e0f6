/* The options that choose samples by their stacks and states, live or saved. */
#pragma once

#include "cli/command.h"
#include "live/recorder.h"
#include "profile/filter.h"

/* --focus --ignore --state. Input: a struct profile_filter, for filter_options_deinit to clear. */
extern const struct argp filter_argp;

/* Refuses a filter that no sample of the run could pass, and asks for the frames that it reads. */
bool filter_options_prepare(const struct profile_filter *filter, struct recorder_options *options,
			    GError **error);
void filter_options_deinit(struct profile_filter *filter);
