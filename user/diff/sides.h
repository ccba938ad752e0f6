/* Reading the runs of one side of a comparison. */
#pragma once

#include "compare/runs.h"
#include "input/input.h"

/* All that the path holds as one run, whether it is a file or a folder. */
bool side_read_one(struct runs *runs, enum side side, const char *path,
		   const struct input_options *options, GError **error);
/*
 * A file is a run, and so is each profile in a folder. The windows of an agent's folder are joined
 * into a few stretches, each of which then is a run.
 */
bool side_read_runs(struct runs *runs, enum side side, const GPtrArray *paths,
		    const struct input_options *options, GError **error);
