/* A run of `record` or `mem`: sample, write, account, and give the exit status. */
#pragma once

#include "cli/options.h"

/* The parser for both; its input is private to session_main. */
error_t session_parse(int key, char *value, struct argp_state *state);
/* Their option groups, in the order that session_parse expects. */
extern const struct argp_child record_children[];
extern const struct argp_child mem_children[];

int session_main(const struct argp *argp, enum profile_kind kind, int argc, char **argv,
		 GError **error);
