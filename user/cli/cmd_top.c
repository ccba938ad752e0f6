#include "base/quantity.h"
#include "cli/filter_options.h"
#include "cli/options.h"
#include "input/input.h"
#include "top/top.h"

#define DEFAULT_WINDOW_NS (10 * NS_PER_SECOND)
#define LEAST_REFRESH_NS (100 * NS_PER_MS)
/* Each refresh merges them all. */
#define MOST_REFRESHES_IN_WINDOW 600

enum {
	OPTION_MEM = 0x200,
	OPTION_WINDOW,
	OPTION_INPUT,
	OPTION_INLINES,
};

struct top_arguments {
	struct target target;
	struct recorder_options recorder;
	struct schedule schedule;
	struct profile_filter filter;
	int64_t window_ns;
	const char *input;
	enum inlines inlines;
	int view_words; /* of the command line, for --input and --inlines */
};

/* Two, unless the value follows an equals sign. */
static int words_taken(const struct argp_state *state, const char *value)
{
	return value == state->argv[state->next - 1] ? 2 : 1;
}

static error_t parse_top(int key, char *value, struct argp_state *state)
{
	struct top_arguments *arguments = state->input;
	GError *error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->target;
		state->child_inputs[1] = state->child_inputs[2] = &arguments->recorder;
		state->child_inputs[3] = &arguments->schedule;
		state->child_inputs[4] = &arguments->filter;
		break;
	case OPTION_MEM:
		arguments->recorder.sampling.kind = PROFILE_MEMORY;
		break;
	case OPTION_WINDOW:
		quantity_parse_duration("--window", value, &arguments->window_ns, &error);
		break;
	case OPTION_INPUT:
		arguments->input = value;
		arguments->view_words += words_taken(state, value);
		break;
	case OPTION_INLINES:
		arguments->inlines = options_parse_inlines(value, &error);
		arguments->view_words += words_taken(state, value);
		break;
	case ARGP_KEY_END:
		if (arguments->input && state->argc > 1 + arguments->view_words)
			error_usage(&error, "--input shows a saved profile, and takes no other "
					    "option but --inlines; "
					    "'hotmap report' can filter it first");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return error ? command_refuse(state, error) : 0;
}

static const struct argp top_argp = {
	.parser = parse_top,
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Show the hot functions live, refreshed each second; with --mem, also the cache "
	       "levels and the data. Tab changes the list, Enter opens a row (the callers of a "
	       "function), a shows its source and instructions, Esc goes back, s sorts, "
	       "i changes --inlines, / filters, p pauses, w saves, and q quits."
	       "\vExamples:\n"
	       "  hotmap top\n"
	       "  hotmap top --mem -p 4121\n"
	       "  hotmap top -e off-cpu -p 4121\n"
	       "  hotmap top --input saved.pb.gz",
	.options =
		(const struct argp_option[]){
			{ "mem", OPTION_MEM, NULL, 0, "Sample memory accesses instead of stacks" },
			{ "window", OPTION_WINDOW, "SECONDS", 0,
			  "Show the samples of this much time (default 10)" },
			{ "input", OPTION_INPUT, "FILE", 0, "Browse a saved profile instead" },
			{ "inlines", OPTION_INLINES, "WHICH", 0, INLINES_HELP },
			{},
		},
	.children =
		(const struct argp_child[]){
			{ &target_argp, 0, "Targets:", 1 },
			{ &sampling_argp, 0, "Sampling:", 2 },
			{ &memory_argp, 0, "With --mem:", 3 },
			{ &schedule_argp, 0, "Time:", 4 },
			{ &filter_argp, 0, "Which samples:", 5 },
			{},
		},
};

static int watch(struct top_arguments *arguments, GError **error)
{
	struct recorder_options *options = &arguments->recorder;
	const struct sampling_request *sampling = &options->sampling;
	bool is_memory = sampling->kind == PROFILE_MEMORY;
	struct top_times times = {
		.refresh_ns = arguments->schedule.interval_ns ?: NS_PER_SECOND,
		.window_ns = arguments->window_ns ?: DEFAULT_WINDOW_NS,
		.duration_ns = arguments->schedule.duration_ns,
	};

	if (!is_memory &&
	    (sampling->source || sampling->op || sampling->least_latency || options->track_heap))
		return error_usage(error, "--source, --op, --ldlat and --heap need --mem");
	if (times.refresh_ns < LEAST_REFRESH_NS)
		return error_usage(
			error, "-i: top refreshes at most ten times a second; give 0.1 or more");
	if (times.window_ns / times.refresh_ns > MOST_REFRESHES_IN_WINDOW)
		return error_usage(error,
				   "--window holds at most %d refreshes; shorten it, or raise -i",
				   MOST_REFRESHES_IN_WINDOW);
	options->detail = (struct detail){ .callers = true, .objects = is_memory };
	options->command_output_to_stderr = true;
	if (!filter_options_prepare(&arguments->filter, options, error))
		return HOTMAP_ERROR_USAGE;
	return top_watch(options, &arguments->filter, &times, arguments->inlines, error);
}

static bool browse(const char *path, enum inlines inlines, GError **error)
{
	struct input_options options = {
		.detail = { .callers = true, .objects = true, .listings = true }
	};
	struct profile *profile = input_read((const char *[]){ path, NULL }, &options, error);

	return profile && top_browse(profile, inlines, error);
}

static int run_top(int argc, char **argv, GError **error)
{
	struct top_arguments arguments = { .inlines = INLINES_OWN };

	target_init(&arguments.target);
	recorder_options_init(&arguments.recorder, PROFILE_STACKS, &arguments.target);
	command_parse(&top_argp, argc, argv, &arguments);

	int status = arguments.input ? !browse(arguments.input, arguments.inlines, error)
				     : watch(&arguments, error);

	recorder_options_deinit(&arguments.recorder);
	filter_options_deinit(&arguments.filter);
	target_deinit(&arguments.target);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch the hot functions, levels and data live",
	.argp = &top_argp,
	.run = run_top,
};
