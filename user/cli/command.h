/* What the subcommands share. Each lives in its cmd_NAME.c. */
#pragma once

#include <argp.h>

#include "base/error.h"

struct command {
	const char *name;
	const char *summary;
	/* Its options, written down only here: help, the manual and completion come from them. */
	const struct argp *argp;
	/* argv[0] is "hotmap NAME". Returns the exit status, unless it sets the error. */
	int (*run)(int argc, char **argv, GError **error);
};

/* All of them, up to a NULL. */
extern const struct command *const commands[];

/*
 * Parses the arguments in order. Wrong usage exits with 2. A parser reports a bad value by passing
 * `&error` to what checks it, and returning command_refuse(state, error).
 */
void command_parse(const struct argp *argp, int argc, char **argv, void *input);
error_t command_refuse(struct argp_state *state, GError *error);
