#include "analysis/cures.h"
#include "base/standard_streams.h"
#include "cli/input_options.h"
#include "cli/options.h"
#include "cli/stats.h"
#include "output/format.h"
#include "output/picture/html.h"
#include "profile/merge.h"
#include "profile/waits.h"

enum {
	OPTION_INTERVALS = 0x100,
	OPTION_CALLERS,
};

struct report_options {
	struct input_request input;
	struct output_request output;
	const char *stats_path;
};

static error_t parse_report(int key, char *value, struct argp_state *state)
{
	struct report_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->output;
		state->child_inputs[2] = &options->stats_path;
	} else if (key == OPTION_INTERVALS) {
		options->output.intervals = true;
	} else if (key == OPTION_CALLERS) {
		options->output.options |= 1U << VIEW_CALLERS;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp report_argp = {
	.parser = parse_report,
	.args_doc = "FILE...",
	.doc = "Show saved profiles, perf.data, the text of perf script, OTLP or folded stacks, "
	       "merged, in any format. "
	       "A FILE may be the agent's folder, or '-' for standard input."
	       "\vExamples:\n"
	       "  hotmap report run.pb.gz -o flame.svg\n"
	       "  hotmap report run.pb.gz --level DRAM --by data\n"
	       "  hotmap report perf.data -p nginx -f table\n"
	       "  hotmap report run.pb.gz -f tree --callers\n"
	       "  hotmap report run.pb.gz --since +12.3 --until +12.5 -f table\n"
	       "  hotmap report cpu.pb.gz memory.pb.gz -o incident.html\n"
	       "  hotmap report /var/lib/hotmap --since 10m --until 5m -o flame.svg",
	.options =
		(const struct argp_option[]){
			{ "intervals", OPTION_INTERVALS, NULL, 0,
			  "Give a result for each saved interval, as -i did" },
			{ "callers", OPTION_CALLERS, NULL, 0,
			  "Invert -f tree: start at the sampled functions, and show their "
			  "callers" },
			{},
		},
	.children =
		(const struct argp_child[]){
			{ &input_argp, 0, "Which samples:", 1 },
			{ &output_argp, 0, "Output:", 2 },
			{ &stats_argp, 0, NULL, 2 },
			{},
		},
};

static bool write_window(const struct profile *window, void *outputs, GError **error)
{
	return outputs_write(outputs, window, error);
}

/* A filter that cannot match is a mistake, unlike one that happens not to. */
static bool check_filter(const struct profile *profile, const struct profile_filter *filter,
			 GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);
	g_autoptr(sample_sieve) sieve = sample_sieve_create(filter, profile);
	bool found = !filter->events->len;

	if (filter->op && profile->kind != PROFILE_MEMORY)
		return error_usage(error, "--op" IS_FOR_MEMORY);
	if (filter->states && !profile_has_event_of(profile, true))
		return error_usage(error, "--state" IS_FOR_WAITS);
	for (guint i = 0; i < profile->events->len; i++) {
		found |= sample_sieve_passes_event(sieve, i);
		g_string_append_printf(known, "%s%s", i ? ", " : "",
				       profile_event(profile, i)->name);
	}
	return found || error_usage(error, "-e: the input has no samples of that event; it has %s",
				    known->len ? known->str : "none with a name");
}

/* A page can hold stacks beside memory, unless a filter speaks of only one of them. */
static bool takes_both_kinds(const struct report_options *options, const struct outputs *outputs)
{
	const struct profile_filter *filter = &options->input.options.filter;

	return options->output.paths->len <= 1 && outputs_have_format(outputs, "html") &&
	       !options->output.intervals && !filter->levels && !filter->op && !filter->states &&
	       !filter->events->len;
}

static bool write_both_kinds(const char *format, const struct view *view, FILE *stream,
			     const void *context, GError **error)
{
	struct profile *const *profiles = context;

	html_begin(stream);
	for (int kind = 0; kind < PROFILE_KINDS; kind++)
		html_add_profile(profiles[kind], view, stream);
	html_end(NULL, stream);
	return true;
}

static bool write_profile(const struct report_options *options, struct outputs *outputs,
			  const struct profile *profile, GError **error)
{
	return check_filter(profile, &options->input.options.filter, error) &&
	       (options->output.intervals
			? profile_for_each_window(profile, write_window, outputs, error)
			: outputs_write(outputs, profile, error)) &&
	       outputs_finish(outputs, error);
}

static bool report(struct report_options *options, GError **error)
{
	struct input_options *reading = &options->input.options;
	const char *const *paths = (const char **)options->input.paths->pdata;

	if (!*paths)
		return error_usage(error, "name a file to show, or '-' for standard input");
	if (!input_request_check(&options->input, &options->output, options->stats_path, error) ||
	    !output_request_check(&options->output, options->stats_path, error))
		return false;

	options->output.symfs = reading->symfs;

	g_autoptr(outputs) outputs = outputs_open(&options->output, PROFILE_MEMORY, error);
	g_autoptr(whole_file) stats = NULL;

	if (!outputs || !stats_open(options->stats_path, &stats, error))
		return false;
	reading->filter.levels = options->output.levels;
	reading->detail = outputs_detail(outputs);
	reading->detail.callers = true;
	reading->keep_windows = options->output.intervals;
	reading->ignores_times = !reading->keep_windows && !reading->detail.times;
	reading->shows_timeline = outputs_have_format(outputs, "html");

	struct profile *profiles[PROFILE_KINDS] = {};
	bool was_read = takes_both_kinds(options, outputs)
				? input_read_each(paths, reading, profiles, error)
				: (profiles[0] = input_read(paths, reading, error)) != NULL;
	g_autoptr(profile) first = profiles[0] ?: profiles[1];
	g_autoptr(profile) second = profiles[0] ? profiles[1] : NULL;

	if (!was_read ||
	    !(second ? outputs_write_records(outputs, write_both_kinds, profiles, error)
		     : write_profile(options, outputs, first, error)))
		return false;

	g_autoptr(gaps) gaps = gaps_create(false);

	gaps_add(gaps, first);
	if (second) {
		gaps_add(gaps, second);
		accounting_add(&first->accounting, &second->accounting, true);
	}
	gaps_tell_cures(gaps, &first->accounting);
	return stats_report(&first->accounting, stats, error);
}

static int run_report(int argc, char **argv, GError **error)
{
	struct report_options options = {};

	input_request_init(&options.input);
	output_request_init(&options.output);
	options.output.kind_unknown = true;
	command_parse(&report_argp, argc, argv, &options);
	pipe_signal_hold();
	report(&options, error);
	pipe_signal_release();
	input_request_deinit(&options.input);
	output_request_deinit(&options.output);
	return 0;
}

const struct command report_command = {
	.name = "report",
	.summary = "show saved profiles, perf.data or folded stacks, in any format",
	.argp = &report_argp,
	.run = run_report,
};
