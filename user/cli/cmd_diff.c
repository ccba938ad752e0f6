#include <math.h>

#include "analysis/rows.h"
#include "analysis/unnamed.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "base/standard_streams.h"
#include "cli/input_options.h"
#include "cli/options.h"
#include "diff/alternation.h"
#include "diff/sides.h"
#include "output/diff/diff.h"
#include "output/diff/words.h"
#include "output/format.h"

#define DEFAULT_MOST_RUNS 10
/* Fewer runs a side say too little of their spread to stop on. */
#define LEAST_RUNS 5
#define MOST_STATUS 255

/* Each pair is in the order of enum side. */
enum {
	OPTION_BEFORE = 0x100,
	OPTION_AFTER,
	OPTION_RUN_BEFORE,
	OPTION_RUN_AFTER,
	OPTION_MEM,
	OPTION_SAVE_RUNS,
	OPTION_COMPARE,
	OPTION_FAIL_OVER,
	OPTION_FAIL_STATUS,
};

struct diff_options {
	struct input_request input;
	struct output_request output;
	GPtrArray *paths[2]; /* of --before and --after */
	struct alternation_options alternation;
	uint64_t most_runs; /* 0 if it was not given */
	struct comparison_options comparison;
	bool unnamed_by_file;
	double limit;	      /* 0.1 is 10%; infinite without --fail-over */
	uint64_t fail_status; /* 0 if it was not given */
};

static void parse_limit(const char *value, double *limit, GError **error)
{
	char *end;

	*limit = g_ascii_strtod(value, &end) / 100;
	if (end == value || (*end && strcmp(end, "%") != 0) || *limit < 0 || !isfinite(*limit))
		error_usage(error, "--fail-over: '%s' is not a percentage, such as 10 or 2.5",
			    value);
}

static void parse_base(const char *value, struct comparison_options *options, GError **error)
{
	for (enum base base = 0; base < BASE_COUNT; base++) {
		if (g_ascii_strcasecmp(value, base_names[base]) == 0) {
			options->has_base = true;
			options->base = base;
			return;
		}
	}
	error_usage(error, "--compare: '%s' is not one of time, rate, share", value);
}

static void parse_command(const char *value, const char **command, GError **error)
{
	if (*command)
		error_usage(error, "a side has one command; join '%s' and '%s' with &&", *command,
			    value);
	*command = value;
}

static error_t parse_diff(int key, char *value, struct argp_state *state)
{
	struct diff_options *options = state->input;
	struct alternation_options *alternation = &options->alternation;
	GError *error = NULL;

	switch (key) {
	case OPTION_BEFORE:
	case OPTION_AFTER:
		g_ptr_array_add(options->paths[key - OPTION_BEFORE], value);
		break;
	case OPTION_RUN_BEFORE:
	case OPTION_RUN_AFTER:
		parse_command(value, &alternation->commands[key - OPTION_RUN_BEFORE], &error);
		break;
	case 'r':
		quantity_parse_count("-r", value, 1, RUNS_MOST, &options->most_runs, &error);
		break;
	case 'F':
		quantity_parse_count("-F", value, 1, INT32_MAX, &alternation->frequency_hz, &error);
		break;
	case OPTION_MEM:
		alternation->memory = true;
		break;
	case OPTION_SAVE_RUNS:
		alternation->folder = value;
		break;
	case OPTION_COMPARE:
		parse_base(value, &options->comparison, &error);
		break;
	case OPTION_FAIL_OVER:
		parse_limit(value, &options->limit, &error);
		break;
	case OPTION_FAIL_STATUS:
		quantity_parse_count("--fail-status", value, 1, MOST_STATUS, &options->fail_status,
				     &error);
		break;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->output;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return error ? command_refuse(state, error) : 0;
}

static const struct argp_option own_options[] = {
	{ NULL, 0, NULL, 0, "Several runs:", 1 },
	{ "before", OPTION_BEFORE, "FILE", 0,
	  "A run before the change, or a folder of them; repeatable" },
	{ "after", OPTION_AFTER, "FILE", 0, "The same after the change" },
	{ NULL, 0, NULL, 0, "Running two commands in turn:", 2 },
	{ "run-before", OPTION_RUN_BEFORE, "CMD", 0, "The shell command before the change" },
	{ "run-after", OPTION_RUN_AFTER, "CMD", 0, "The shell command after it" },
	{ "repeat", 'r', "N", 0,
	  "Run each at most this often (default: 10); a clear answer stops it sooner" },
	{ "freq", 'F', "HZ", 0, "Samples a second (default: 999 for stacks)" },
	{ "mem", OPTION_MEM, NULL, 0, "Sample memory accesses instead of stacks" },
	{ "save-runs", OPTION_SAVE_RUNS, "DIR", 0, "Keep the runs in DIR/before and DIR/after" },
	{ NULL, 0, NULL, 0, "Judging:", 3 },
	{ "compare", OPTION_COMPARE, "time|rate|share", 0,
	  "Compare totals, totals for each second, or shares (default: time for whole runs of a "
	  "command, else share)" },
	{ "fail-over", OPTION_FAIL_OVER, "PERCENT", 0,
	  "Fail if the total, or something that matters to it, grew by more than this" },
	{ "fail-status", OPTION_FAIL_STATUS, "N", 0,
	  "The exit status for that (default: 1, which errors have too)" },
	{},
};

static const struct argp diff_argp = {
	.parser = parse_diff,
	.args_doc = "[BEFORE AFTER]",
	.doc = "Show what a change did, beyond sampling noise and the spread between runs. "
	       "DIR@SINCE..UNTIL is that time of the agent's folder."
	       "\vExamples:\n"
	       "  hotmap diff --run-before ./old --run-after ./new --fail-over 10\n"
	       "  hotmap diff --before runs/old --after runs/new -o diff.html\n"
	       "  hotmap diff before.pb.gz after.pb.gz -o diff.svg\n"
	       "  hotmap diff /var/lib/hotmap@2h..1h /var/lib/hotmap@1h..now",
	.options = own_options,
	.children =
		(const struct argp_child[]){
			{ &input_argp, 0, "Which samples:", 4 },
			{ &diff_output_argp, 0, "Output:", 5 },
			{},
		},
};

static bool runs_commands(const struct diff_options *options)
{
	return options->alternation.commands[BEFORE] || options->alternation.commands[AFTER];
}

static bool check_usage(const struct diff_options *options, GError **error)
{
	const struct alternation_options *alternation = &options->alternation;
	guint plain = g_strv_length((char **)options->input.paths->pdata);
	bool has_lists = options->paths[BEFORE]->len || options->paths[AFTER]->len;

	if (!!plain + has_lists + runs_commands(options) != 1 || (plain && plain != 2))
		return error_usage(error,
				   "name two profiles, as in hotmap diff BEFORE AFTER; or several "
				   "with --before and --after, once for each file or folder; or "
				   "commands with --run-before and --run-after, each in quotes");
	if (has_lists && !(options->paths[BEFORE]->len && options->paths[AFTER]->len))
		return error_usage(error, "one side has no runs; give both --before and --after");
	if (runs_commands(options) &&
	    !(alternation->commands[BEFORE] && alternation->commands[AFTER]))
		return error_usage(
			error, "one side has no command; give both --run-before and --run-after");
	if (!runs_commands(options) && (options->most_runs || alternation->frequency_hz ||
					alternation->memory || alternation->folder))
		return error_usage(error, "-r, -F, --mem and --save-runs change nothing in saved "
					  "profiles; they are for --run-before and --run-after");
	if (options->fail_status && isinf(options->limit))
		return error_usage(error, "--fail-status needs a limit; add --fail-over PERCENT");
	return !runs_commands(options) ||
	       view_suits_kind(&options->output.by, options->output.levels,
			       alternation->memory ? PROFILE_MEMORY : PROFILE_STACKS, error);
}

static bool check_spares_inputs(const struct diff_options *options, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	g_ptr_array_extend(paths, options->paths[BEFORE], NULL, NULL);
	g_ptr_array_extend(paths, options->paths[AFTER], NULL, NULL);
	g_ptr_array_extend(paths, options->input.paths, NULL, NULL);
	return input_request_check(&(struct input_request){ .paths = paths }, &options->output,
				   NULL, error);
}

/* All outputs show one comparison, so with CSV or JSON among them, all have those defaults. */
static void suit_outputs(struct diff_options *options, const struct outputs *outputs)
{
	struct input_options *input = &options->input.options;
	struct comparison_options *comparison = &options->comparison;
	bool for_scripts =
		outputs_have_format(outputs, "csv") || outputs_have_format(outputs, "json");

	input->filter.levels = options->output.levels;
	input->detail = outputs_detail(outputs);
	input->detail.callers = true;
	if (!options->output.by.count)
		input->detail.objects = input->detail.fields = true;
	options->alternation.input = input;
	options->unnamed_by_file = outputs_join_unnamed(outputs);
	comparison->by = options->output.by;
	if (!comparison->by.inlines)
		comparison->by.inlines = for_scripts ? INLINES_ALL : INLINES_OWN;
	comparison->with_stacks =
		outputs_have_format(outputs, "svg") || outputs_have_format(outputs, "html");
}

static struct comparison *compare(const struct diff_options *options, struct runs *runs,
				  GError **error)
{
	unnamed_functions_match((const struct profile *const *)runs->profiles,
				G_N_ELEMENTS(runs->profiles), options->unnamed_by_file);
	return comparison_make(runs, &options->comparison, error);
}

static bool read_runs(const struct diff_options *options, struct runs *runs, GError **error)
{
	const struct input_options *input = &options->input.options;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		if (options->paths[side]->len
			    ? !side_read_runs(runs, side, options->paths[side], input, error)
			    : !side_read_one(runs, side, options->input.paths->pdata[side], input,
					     error))
			return false;
	}
	return view_suits_kind(&options->output.by, options->output.levels,
			       runs->profiles[AFTER]->kind, error);
}

/* An error will show again in the last comparison, so it too ends the turns. */
static bool is_settled(const struct diff_options *options, struct runs *runs)
{
	g_autoptr(comparison) comparison = compare(options, runs, NULL);

	return !comparison || gate_is_settled(comparison, options->limit);
}

static bool take_runs(const struct diff_options *options, struct runs *runs, GError **error)
{
	g_autoptr(alternation) alternation = alternation_create(&options->alternation, error);
	guint most = options->most_runs ?: DEFAULT_MOST_RUNS;
	bool interrupted = false, taken = alternation;

	runs->are_commands = true;
	for (guint turn = 1; taken && !interrupted && turn <= most; turn++) {
		if (isatty(STDERR_FILENO))
			fprintf(stderr, "\rhotmap: run %u of at most %u a side; Ctrl-C to stop\r",
				turn, most);
		taken = alternation_take_turn(alternation, runs, &interrupted, error);
		if (taken && turn >= LEAST_RUNS && turn < most && is_settled(options, runs))
			break;
	}
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	return taken && (runs->lists[AFTER]->len ||
			 error_failed(error, "stopped before both commands had run once, so there "
					     "is nothing to compare"));
}

static int report_gate(const struct diff_options *options, const struct diff *diff)
{
	if (!diff->gate || diff->gate->result == GATE_PASS)
		return 0;

	g_autofree char *message = diff_describe_gate(diff->comparison, diff->gate);

	notice("%s", message);
	return diff->gate->result == GATE_FAIL ? (int)options->fail_status ?: 1 : 0;
}

static int write_diff(struct diff_options *options, GError **error)
{
	if (!check_usage(options, error) || !check_spares_inputs(options, error))
		return 0;

	g_autoptr(outputs) outputs = outputs_open_records(&options->output, diff_formats, error);
	g_autoptr(runs) runs = runs_create();

	if (!outputs)
		return 0;
	suit_outputs(options, outputs);
	if (!(runs_commands(options) ? take_runs : read_runs)(options, runs, error))
		return 0;
	if (!options->output.by.count)
		runs_join_programs(runs);

	g_autoptr(comparison) comparison = compare(options, runs, error);

	if (!comparison)
		return 0;

	struct gate gate = gate_check(comparison, options->limit);
	struct diff diff = { comparison, isfinite(options->limit) ? &gate : NULL };

	return outputs_write_records(outputs, diff_write, &diff, error)
		       ? report_gate(options, &diff)
		       : 0;
}

static int run_diff(int argc, char **argv, GError **error)
{
	g_autoptr(GPtrArray) before = g_ptr_array_new();
	g_autoptr(GPtrArray) after = g_ptr_array_new();
	struct diff_options options = { .paths = { before, after }, .limit = INFINITY };

	input_request_init(&options.input);
	output_request_init(&options.output);
	command_parse(&diff_argp, argc, argv, &options);
	pipe_signal_hold();

	int status = write_diff(&options, error);

	pipe_signal_release();
	input_request_deinit(&options.input);
	output_request_deinit(&options.output);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what a change did, and gate a build on it",
	.argp = &diff_argp,
	.run = run_diff,
};
