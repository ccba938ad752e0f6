#include "cli/session.h"

static const struct argp record_argp = {
	.parser = session_parse,
	.children = record_children,
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Sample stacks, and print them folded. By default it samples cycles, or else the "
	       "timer, at 99 Hz, until Ctrl-C or the target's exit."
	       "\vExamples:\n"
	       "  hotmap record -d 10 >all.folded\n"
	       "  hotmap record -p 4121 -F 999 -o flame.svg\n"
	       "  hotmap record -p 4121 --off-cpu --wakers -f table\n"
	       "  hotmap record -G system.slice -i 60 -o minute-%n.pb.gz\n"
	       "  hotmap record -f table -- xz -k big.tar",
};

static int run(int argc, char **argv, GError **error)
{
	return session_main(&record_argp, PROFILE_STACKS, argc, argv, error);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample stacks; print folded stacks",
	.argp = &record_argp,
	.run = run,
};
