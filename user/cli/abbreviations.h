/* A long option can be cut to any start that was its alone in a release. */
#pragma once

#include <argp.h>
#include <glib.h>

/*
 * A copy of the options of "hotmap COMMAND", with a hidden one for each such start that a later
 * option shares. `blocks` takes the memory, to be freed with g_free.
 */
const struct argp *abbreviations_add(const struct argp *argp, const char *command,
				     GPtrArray *blocks);
