#include "cli/command.h"

#include <stdlib.h>

#include "base/notice.h"
#include "cli/abbreviations.h"

extern const struct command record_command, mem_command, report_command, diff_command, stat_command,
	list_command, doctor_command, top_command, agent_command;

const struct command *const commands[] = {
	&record_command, &mem_command,	  &report_command, &diff_command,  &stat_command,
	&list_command,	 &doctor_command, &top_command,	   &agent_command, NULL,
};

void command_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);

	argp_err_exit_status = HOTMAP_ERROR_USAGE;
	argp = abbreviations_add(argp, argv[0], blocks);
	if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input) != 0)
		exit(HOTMAP_ERROR_USAGE);
}

error_t command_refuse(struct argp_state *state, GError *error)
{
	notice("%s", error->message);
	g_error_free(error);
	return EINVAL;
}
