#include "cli/session.h"

static const struct argp mem_argp = {
	.parser = session_parse,
	.children = mem_children,
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Sample memory accesses, and show which cache level served them. It uses the best "
	       "source that this machine has, and says which."
	       "\vExamples:\n"
	       "  hotmap mem -- ./solver\n"
	       "  hotmap mem -p 4121 -d 10 --by function,data\n"
	       "  hotmap mem -p 4121 -d 10 --by cacheline\n"
	       "  hotmap mem --level DRAM -o dram.svg -- ./solver",
};

static int run(int argc, char **argv, GError **error)
{
	return session_main(&mem_argp, PROFILE_MEMORY, argc, argv, error);
}

const struct command mem_command = {
	.name = "mem",
	.summary = "sample memory accesses; print per-cache-level tables",
	.argp = &mem_argp,
	.run = run,
};
