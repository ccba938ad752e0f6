#include <math.h>

#include "analysis/rows.h"
#include "analysis/unnamed.h"
#include "base/notice.h"
#include "cli/input_options.h"
#include "cli/options.h"
#include "output/diff.h"
#include "output/format.h"

enum {
	OPTION_FAIL_OVER = 0x100
};

struct diff_options {
	struct input_request input;
	struct output_request output;
	double fail_over_percent; /* infinite if it was not given */
};

static error_t parse_percent(const char *value, struct argp_state *state, double *percent)
{
	GError *error = NULL;
	char *end;

	*percent = g_ascii_strtod(value, &end);
	if (end > value && (!*end || strcmp(end, "%") == 0) && *percent >= 0 && isfinite(*percent))
		return 0;
	error_usage(&error, "--fail-over: '%s' is not a percentage, such as 10 or 2.5", value);
	return command_refuse(state, error);
}

static error_t parse_diff(int key, char *value, struct argp_state *state)
{
	struct diff_options *options = state->input;

	if (key == OPTION_FAIL_OVER)
		return parse_percent(value, state, &options->fail_over_percent);
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = &options->input;
	state->child_inputs[1] = &options->output;
	return 0;
}

static const struct argp diff_argp = {
	.parser = parse_diff,
	.args_doc = "BEFORE AFTER",
	.doc = "Show what changed between two profiles, beyond sampling noise. "
	       "DIR@SINCE..UNTIL is that time of the agent's folder."
	       "\vExamples:\n"
	       "  hotmap diff before.pb.gz after.pb.gz\n"
	       "  hotmap diff before.pb.gz after.pb.gz -o diff.svg\n"
	       "  hotmap diff before.pb.gz after.pb.gz --fail-over 10\n"
	       "  hotmap diff /var/lib/hotmap@2h..1h /var/lib/hotmap@1h..now",
	.options =
		(const struct argp_option[]){
			{ "fail-over", OPTION_FAIL_OVER, "PERCENT", 0,
			  "Exit with 1 if something grew by more than this against everything "
			  "else" },
			{},
		},
	.children =
		(const struct argp_child[]){
			{ &input_argp, 0, "Which samples:", 1 },
			{ &diff_output_argp, 0, "Output:", 2 },
			{},
		},
};

/* Ids differ from run to run, so tasks are compared by name. */
static bool forget_ids(struct sample_key *key, void *profile)
{
	key->task = profile_task(profile, &(struct task){ 0, 0, key->task->comm, key->task->process,
							  key->task->cgroup });
	return true;
}

/* The name of the one series that its samples are of. */
static char *only_series(const struct profile *profile, const char *path, GError **error)
{
	if (!profile->samples->len) {
		error_failed(error, "%s has no samples%s, so there is nothing to compare", path,
			     tally_get(profile->accounting.lost, LOST_FILTERED)
				     ? " that pass the filters"
				     : "");
		return NULL;
	}

	uint8_t series, other;

	if (series_find_two(profile, &series, &other)) {
		error_usage(
			error,
			"%s has samples of several events, such as %s and %s; choose one with -e",
			path, profile_event(profile, series)->name,
			profile_event(profile, other)->name);
		return NULL;
	}
	return series_name(profile, series);
}

static bool check_comparable(const struct diff *diff, const char *const *paths, GError **error)
{
	const struct profile *before = diff->profiles[BEFORE], *after = diff->profiles[AFTER];

	if (before->kind != after->kind)
		return error_failed(error,
				    "one profile is of stacks and the other of memory accesses; "
				    "make both with the same command");

	g_autofree char *first = only_series(before, paths[BEFORE], error);
	g_autofree char *second = first ? only_series(after, paths[AFTER], error) : NULL;

	if (second && before->events->len && after->events->len && strcmp(first, second) != 0)
		notice("%s sampled %s and %s sampled %s, which may be why they differ",
		       paths[BEFORE], first, paths[AFTER], second);
	return second;
}

static struct profile *read_side(const char *path, const struct diff_options *options,
				 GError **error)
{
	g_autoptr(profile) profile =
		input_read((const char *[]){ path, NULL }, &options->input.options, error);

	if (!profile ||
	    !view_suits_kind(&options->output.by, options->output.levels, profile->kind, error))
		return NULL;
	profile_rekey(profile, forget_ids, profile);
	return g_steal_pointer(&profile);
}

static bool check_limit(const struct diff *diff, double percent, GError **error)
{
	const struct change *regression = comparison_find_regression(diff->groups, percent / 100);
	g_autofree char *phrase = regression ? diff_describe(regression) : NULL;

	return !regression ||
	       error_failed(error, "%s, which is over the limit of %g%%", phrase, percent);
}

static bool compare(struct diff_options *options, GError **error)
{
	const char *const *paths = (const char **)options->input.paths->pdata;

	if (g_strv_length((char **)paths) != 2)
		return error_usage(error, "name two profiles: hotmap diff BEFORE AFTER");
	if (!input_request_check(&options->input, &options->output, NULL, error))
		return false;

	g_autoptr(outputs) outputs = outputs_open_records(&options->output, diff_formats, error);

	if (!outputs)
		return false;
	options->input.options.filter.levels = options->output.levels;
	options->input.options.detail = outputs_detail(outputs);
	options->input.options.detail.callers = true;

	g_autoptr(profile) before = read_side(paths[BEFORE], options, error);
	g_autoptr(profile) after = before ? read_side(paths[AFTER], options, error) : NULL;
	struct diff diff = { { before, after } };

	if (!after || !check_comparable(&diff, paths, error))
		return false;
	unnamed_functions_match(diff.profiles, G_N_ELEMENTS(diff.profiles),
				outputs_join_unnamed(outputs));

	g_autoptr(GPtrArray) groups = comparison_make(before, after, &options->output.by);

	diff.groups = groups;
	return outputs_write_records(outputs, diff_write, &diff, error) &&
	       check_limit(&diff, options->fail_over_percent, error);
}

static int run_diff(int argc, char **argv, GError **error)
{
	struct diff_options options = { .fail_over_percent = INFINITY };

	input_request_init(&options.input);
	output_request_init(&options.output);
	command_parse(&diff_argp, argc, argv, &options);
	compare(&options, error);
	input_request_deinit(&options.input);
	output_request_deinit(&options.output);
	return 0;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what changed between two profiles",
	.argp = &diff_argp,
	.run = run_diff,
};
