#include "cli/filter_options.h"

#include "cli/options.h"

enum {
	OPTION_FOCUS = 0x100,
	OPTION_IGNORE,
	OPTION_STATE,
};

/* Given twice, it matches what either does. */
static void add_pattern(const char *option, const char *pattern, GRegex **regex, GError **error)
{
	g_autofree char *both =
		*regex ? g_strjoin("|", g_regex_get_pattern(*regex), pattern, NULL) : NULL;
	g_autoptr(GError) cause = NULL;

	g_clear_pointer(regex, g_regex_unref);
	*regex = g_regex_new(both ? both : pattern, 0, 0, &cause);
	if (!*regex)
		error_usage(error, "%s: %s; put \\ before a character to match it as it is", option,
			    cause->message);
}

static error_t parse_filter(int key, char *value, struct argp_state *state)
{
	struct profile_filter *filter = state->input;
	GError *error = NULL;

	if (key == OPTION_FOCUS)
		add_pattern("--focus", value, &filter->focus, &error);
	else if (key == OPTION_IGNORE)
		add_pattern("--ignore", value, &filter->ignore, &error);
	else if (key == OPTION_STATE)
		options_parse_mask("--state", value, state_names, STATE_RUNNING, STATE_COUNT,
				   &filter->states, &error);
	else
		return ARGP_ERR_UNKNOWN;
	return error ? command_refuse(state, error) : 0;
}

const struct argp filter_argp = {
	.parser = parse_filter,
	.options =
		(const struct argp_option[]){
			{ "focus", OPTION_FOCUS, "REGEX", 0,
			  "Only stacks with a frame that matches" },
			{ "ignore", OPTION_IGNORE, "REGEX", 0,
			  "Only stacks with no frame that matches" },
			{ "state", OPTION_STATE, "NAME,...", 0,
			  "Of waits, only running, runnable, throttled, sleeping, uninterruptible "
			  "or stopped" },
			{},
		},
};

bool filter_options_prepare(const struct profile_filter *filter, struct recorder_options *options,
			    GError **error)
{
	const GPtrArray *events = options->sampling.event_texts;
	bool waits = false, wall = false;

	for (guint i = 0; i < events->len; i++) {
		wall |= strstr(events->pdata[i], "wall") != NULL;
		waits |= wall || strstr(events->pdata[i], "off-cpu");
	}
	if (filter->states && !waits)
		return error_usage(error, "--state" IS_FOR_WAITS);
	if (filter->states & 1U << STATE_RUNNING && !wall)
		return error_usage(error,
				   "--state running: off-cpu has no such samples; give -e wall");
	options->detail.callers |= filter->focus || filter->ignore;
	return true;
}

void filter_options_deinit(struct profile_filter *filter)
{
	g_clear_pointer(&filter->focus, g_regex_unref);
	g_clear_pointer(&filter->ignore, g_regex_unref);
}
