#include "base/notice.h"
#include "cli/event_options.h"
#include "cli/pacer.h"
#include "count/counting.h"
#include "count/report.h"

#define OPTION_BY 0x300

struct stat_options {
	struct target target;
	struct naming_options naming;
	struct schedule schedule;
	struct output_request output;
	GPtrArray *event_texts;
};

struct stat_run {
	struct counters *counters;
	struct scope *scope;
	struct counting *counting;
	struct outputs *outputs;
	GArray *metrics;
	bool notes_given;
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
			{ NULL, 0, NULL, 0, "Output:", 4 },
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
	       "  hotmap stat -p 4121 --by thread -e cycles:u,instructions:u -d 10\n"
	       "  hotmap stat --by cgroup -e PAPI_L3_TCM -i 60 -o misses.csv",
	.children = (const struct argp_child[]){ { &target_argp, 0, "Targets:", 1 },
						 { &naming_argp, 0, NULL, 2 },
						 { &schedule_argp, 0, "Time:", 3 },
						 { &records_argp, 0, NULL, 4 },
						 {} },
};

/* The notes follow the first result, where a command's own output does not bury them. */
static bool write_interval(struct stat_run *run, GError **error)
{
	g_autoptr(count_rows) counts = counting_take(run->counting, error);
	struct count_report report = { counts, run->metrics };

	if (!counts || !outputs_write_records(run->outputs, count_report_write, &report, error))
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

static bool count_until_done(struct stat_run *run, struct pacer *pacer, GError **error)
{
	for (;;) {
		enum pace pace = pacer_wait(pacer, scope_fd(run->scope));

		if (scope_has_ended(run->scope) || pace == PACE_STOP)
			return true;
		if (!(pace == PACE_INTERVAL ? write_interval(run, error)
					    : counting_serve(run->counting, error)))
			return false;
	}
}

static int count(struct stat_options *options, GError **error)
{
	struct pacer pacer;

	options->output.intervals = options->schedule.interval_ns > 0;
	pacer_init(&pacer);

	g_autoptr(catalog) catalog = naming_options_catalog(&options->naming, error);
	g_autoptr(counters) counters =
		catalog ? counters_create(catalog, options->event_texts, error) : NULL;
	g_autoptr(outputs) outputs =
		counters ? records_options_open(&options->output, error) : NULL;
	g_autoptr(scope) scope =
		outputs ? scope_create(&options->target, outputs_use_stdout(outputs), error) : NULL;
	g_autoptr(counting) counting =
		scope ? counting_create(counters, scope, &options->output.by, error) : NULL;
	g_autoptr(GArray) metrics = counting ? metrics_find(counters) : NULL;
	struct stat_run run = { counters, scope, counting, outputs, metrics };
	bool counted = counting && counting_start(counting, error);

	pacer_start(&pacer, &options->schedule);
	counted = counted && count_until_done(&run, &pacer, error);
	pacer_deinit(&pacer);
	return counted && write_interval(&run, error) && scope->child ? child_status(scope->child)
								      : 0;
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
