#include <sys/resource.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "cli/event_options.h"
#include "cli/pacer.h"
#include "count/counting.h"
#include "count/report.h"

#define OPTION_BY 0x300
#define MOST_REPEATS 10000

struct stat_options {
	struct target target;
	struct naming_options naming;
	struct schedule schedule;
	struct output_request output;
	GPtrArray *event_texts;
	uint64_t repeats; /* 0 without -r */
};

struct stat_run {
	struct counters *counters;
	struct scope *scope;
	struct counting *counting;
	struct outputs *outputs;
	bool notes_given;
	bool was_stopped; /* by a signal or by -d */
};

static bool parse_by(const char *list, struct by_keys *by, GError **error)
{
	bool known = options_parse_by(list, by, NULL);

	for (unsigned int i = 0; i < by->count; i++)
		known &= by->keys[i] >= BY_PROCESS && by->keys[i] <= BY_CPU;
	return known ||
	       error_usage(error, "--by %s: counts split only by process, thread, cgroup and cpu",
			   list);
}

static void parse_interval_ms(const char *value, struct schedule *schedule, GError **error)
{
	uint64_t interval_ms;

	if (quantity_parse_count("-I", value, 1, INT32_MAX, &interval_ms, error))
		schedule->interval_ns = interval_ms * NS_PER_MS;
}

static void check_repeats(const struct stat_options *options, GError **error)
{
	const struct by_keys *by = &options->output.by;

	if (!options->target.command)
		error_usage(error, "-r repeats a command; name one after --");
	else if (options->schedule.duration_ns || options->schedule.interval_ns)
		error_usage(error, "-r counts whole runs of the command; drop -d and -i");
	else if (by_keys_has(by, BY_PROCESS) || by_keys_has(by, BY_THREAD))
		error_usage(error, "-r: each run has other processes and threads, so they have no "
				   "mean; split by cpu or cgroup, or drop -r");
}

static error_t parse(int key, char *value, struct argp_state *state)
{
	struct stat_options *options = state->input;
	void *inputs[] = { &options->target, &options->naming, &options->schedule,
			   &options->output };
	GError *error = NULL;

	if (key == ARGP_KEY_INIT)
		memcpy(state->child_inputs, inputs, sizeof(inputs));
	else if (key == 'e')
		g_ptr_array_add(options->event_texts, value);
	else if (key == OPTION_BY)
		parse_by(value, &options->output.by, &error);
	else if (key == 'r')
		quantity_parse_count("-r", value, 1, MOST_REPEATS, &options->repeats, &error);
	else if (key == 'I')
		parse_interval_ms(value, &options->schedule, &error);
	else if (key == 'x')
		error_usage(&error, "perf's -x is spelt -f csv here; that has a header row, and "
				    "the event before its count");
	else if (key == ARGP_KEY_SUCCESS && options->repeats)
		check_repeats(options, &error);
	else
		return ARGP_ERR_UNKNOWN;
	return error ? command_refuse(state, error) : 0;
}

static const struct argp argp = {
	.parser = parse,
	.options =
		(const struct argp_option[]){
			{ NULL, 0, NULL, 0, "Events:", 2 },
			{ "event", 'e', "EVENT,...", 0,
			  "Count these events; 'hotmap list' has the names" },
			{ NULL, 0, NULL, 0, "Time:", 3 },
			{ "repeat", 'r', "N", 0,
			  "Run the command this often, and show each count's mean and spread" },
			{ "interval-print", 'I', "MS", 0, "-i in milliseconds, as in perf" },
			{ NULL, 0, NULL, 0, "Output:", 4 },
			{ "field-separator", 'x', "SEP", OPTION_HIDDEN },
			{ "by", OPTION_BY, "KEY,...", 0,
			  "Split by process, thread, cgroup or cpu" },
			{},
		},
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Count events, and derive IPC and miss rates. By default it counts time, switches, "
	       "faults, cycles, instructions, branches and cache misses, until Ctrl-C or the "
	       "target's exit.\v"
	       "Examples:\n"
	       "  hotmap stat -- make\n"
	       "  hotmap stat -r 10 -- xz -kf big.tar\n"
	       "  hotmap stat -p 4121 --by thread -e cycles:u,instructions:u -d 10\n"
	       "  hotmap stat --by cgroup -e PAPI_L3_TCM -i 60 -o misses.csv",
	.children = (const struct argp_child[]){ { &target_argp, 0, "Targets:", 1 },
						 { &naming_argp, 0, NULL, 2 },
						 { &schedule_argp, 0, NULL, 3 },
						 { &records_argp, 0, NULL, 4 },
						 {} },
};

/* The notes follow the first result, where a command's own output does not bury them. */
static bool write_counts(struct stat_run *run, const struct count_rows *counts, GError **error)
{
	g_autoptr(GArray) metrics = metrics_find(run->counters);
	struct count_report report = { counts, metrics };

	if (!outputs_write_records(run->outputs, count_report_write, &report, error))
		return false;
	for (guint i = 0; !run->notes_given && i < run->counters->notes->len; i++)
		notice("%s", (char *)run->counters->notes->pdata[i]);
	run->notes_given = true;
	if (count_report_is_multiplexed(&report))
		notice_once("There are more events than counters, so they were multiplexed and "
			    "their counts are scaled up; count fewer at once for exact ones.");
	if (g_hash_table_contains(counts->rows, &(struct row_key){ .kind = ROW_OVERFLOW }))
		notice_once("There were too many rows, and the rest are summed as [other]; split "
			    "by fewer keys, or give a shorter -i.");
	return true;
}

static bool write_interval(struct stat_run *run, GError **error)
{
	g_autoptr(count_rows) counts = counting_take(run->counting, error);

	return counts && write_counts(run, counts, error);
}

static bool count_until_done(struct stat_run *run, struct pacer *pacer, GError **error)
{
	for (;;) {
		enum pace pace = pacer_wait(pacer, scope_fd(run->scope));

		run->was_stopped = pace == PACE_STOP;
		if (scope_has_ended(run->scope) || run->was_stopped)
			return true;
		if (!(pace == PACE_INTERVAL ? write_interval(run, error)
					    : counting_serve(run->counting, error)))
			return false;
	}
}

/* Returns the counts that are not yet written: all, or those of the last interval. */
static struct count_rows *count_once(const struct stat_options *options, struct stat_run *run,
				     struct pacer *pacer, int *status, GError **error)
{
	g_autoptr(scope) scope =
		scope_create(&options->target, outputs_use_stdout(run->outputs), error);
	g_autoptr(counting) counting =
		scope ? counting_create(run->counters, scope, &options->output.by, error) : NULL;

	run->scope = scope;
	run->counting = counting;
	if (!counting || !counting_start(counting, error))
		return NULL;
	pacer_start(pacer, &options->schedule);

	struct count_rows *counts =
		count_until_done(run, pacer, error) ? counting_take(counting, error) : NULL;

	*status = scope->child ? child_status(scope->child) : 0;
	if (counts && target_follows_command(&options->target) && !options->output.intervals)
		counts->has_cpu_time =
			child_cpu_time(scope->child, &counts->user_ns, &counts->system_ns);
	return counts;
}

/* The status is that of the last run that failed. */
static struct count_rows *count_repeatedly(const struct stat_options *options, struct stat_run *run,
					   struct pacer *pacer, int *status, GError **error)
{
	g_autoptr(count_rows) means = count_rows_create(run->counters);
	guint failures = 0;
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	for (uint64_t i = 0; i < options->repeats && !run->was_stopped; i++) {
		int own_status;

		/* A run raises our limit, which the next command must not inherit. */
		setrlimit(RLIMIT_NOFILE, &files);

		g_autoptr(count_rows) counts = count_once(options, run, pacer, &own_status, error);

		if (!counts)
			return NULL;
		/* A run that was cut short would spoil the mean. */
		if (run->was_stopped && i > 0)
			break;
		count_rows_add_run(means, g_steal_pointer(&counts));
		failures += own_status != 0;
		*status = own_status ?: *status;
	}
	if (failures)
		notice("the command failed in %u of %u runs, which are counted too", failures,
		       means->runs->len);
	return g_steal_pointer(&means);
}

static int count(struct stat_options *options, GError **error)
{
	struct pacer pacer;
	int status = 0;

	options->output.intervals = options->schedule.interval_ns > 0;
	pacer_init(&pacer);

	g_autoptr(catalog) catalog = naming_options_catalog(&options->naming, error);
	g_autoptr(counters) counters =
		catalog ? counters_create(catalog, options->event_texts, error) : NULL;
	g_autoptr(outputs) outputs =
		counters ? records_options_open(&options->output, error) : NULL;
	struct stat_run run = { .counters = counters, .outputs = outputs };
	g_autoptr(count_rows) counts = NULL;

	if (outputs)
		counts = (options->repeats ? count_repeatedly : count_once)(options, &run, &pacer,
									    &status, error);
	pacer_deinit(&pacer);
	return counts && write_counts(&run, counts, error) ? status : 0;
}

static int run(int argc, char **argv, GError **error)
{
	g_autoptr(GPtrArray) event_texts = g_ptr_array_new();
	struct stat_options options = { .event_texts = event_texts };

	target_init(&options.target);
	output_request_init(&options.output);
	command_parse(&argp, argc, argv, &options);

	int status = count(&options, error);

	output_request_deinit(&options.output);
	target_deinit(&options.target);
	return status;
}

const struct command stat_command = { "stat", "count events; derive IPC and miss rates", &argp,
				      run };
