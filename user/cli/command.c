#include "cli/command.h"

#include <stdlib.h>

#include "base/notice.h"

#define COMMANDS(each)                                                                             \
	each(record) each(mem) each(report) each(diff) each(stat) each(list) each(doctor)          \
		each(top) each(agent)

#define DECLARE(name) extern const struct command name##_command __attribute__((weak));
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };

void command_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	argp_err_exit_status = HOTMAP_ERROR_USAGE;
	if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input) != 0)
		exit(HOTMAP_ERROR_USAGE);
}

error_t command_refuse(struct argp_state *state, GError *error)
{
	notice("%s", error->message);
	g_error_free(error);
	return EINVAL;
}
