#include "cli/abbreviations.h"

#include <stdbool.h>
#include <string.h>

static const struct abbreviation {
	const char *command;
	const char *option;
	size_t fewest_letters;
} abbreviations[] = {
	{ "hotmap record", "by", 1 },	     { "hotmap record", "format", 2 },
	{ "hotmap record", "interval", 2 },  { "hotmap record", "output", 1 },
	{ "hotmap record", "stats", 1 },     { "hotmap record", "tid", 1 },
	{ "hotmap mem", "by", 1 },	     { "hotmap mem", "format", 2 },
	{ "hotmap mem", "interval", 2 },     { "hotmap mem", "source", 2 },
	{ "hotmap mem", "stats", 2 },	     { "hotmap mem", "tid", 1 },
	{ "hotmap report", "by", 1 },	     { "hotmap report", "cgroup", 1 },
	{ "hotmap report", "intervals", 2 }, { "hotmap report", "stats", 2 },
	{ "hotmap report", "tid", 1 },	     { "hotmap diff", "by", 1 },
	{ "hotmap diff", "cgroup", 1 },	     { "hotmap diff", "fail-over", 2 },
	{ "hotmap diff", "ignore", 1 },	     { "hotmap top", "freq", 1 },
	{ "hotmap top", "op", 1 },	     { "hotmap top", "source", 1 },
	{ "hotmap top", "window", 1 },	     { "hotmap stat", "interval", 2 },
	{ "hotmap agent", "op", 1 },
};

static void *keep(GPtrArray *blocks, void *block)
{
	g_ptr_array_add(blocks, block);
	return block;
}

static void add_starts(GArray *options, const struct argp_option *option, const char *command,
		       GPtrArray *blocks)
{
	for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++) {
		const struct abbreviation *row = &abbreviations[i];

		if (strcmp(row->command, command) != 0 || g_strcmp0(row->option, option->name) != 0)
			continue;
		for (size_t letters = row->fewest_letters; row->option[letters]; letters++) {
			struct argp_option start = *option;

			start.name = keep(blocks, g_strndup(row->option, letters));
			start.flags |= OPTION_HIDDEN;
			g_array_append_val(options, start);
		}
	}
}

static bool is_end(const struct argp_option *option)
{
	return !option || !(option->name || option->key || option->doc || option->group);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as our own groups of options */
const struct argp *abbreviations_add(const struct argp *argp, const char *command,
				     GPtrArray *blocks)
{
	struct argp *copy = keep(blocks, g_memdup2(argp, sizeof(*argp)));
	GArray *options = g_array_new(true, true, sizeof(struct argp_option));
	GArray *children = g_array_new(true, true, sizeof(struct argp_child));

	for (const struct argp_option *option = argp->options; !is_end(option); option++) {
		g_array_append_vals(options, option, 1);
		add_starts(options, option, command, blocks);
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++) {
		struct argp_child own = *child;

		own.argp = abbreviations_add(child->argp, command, blocks);
		g_array_append_val(children, own);
	}
	copy->options = keep(blocks, g_array_free(options, false));
	copy->children = keep(blocks, g_array_free(children, false));
	return copy;
}
