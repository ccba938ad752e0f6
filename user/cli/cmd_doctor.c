#include "base/notice.h"
#include "cli/event_options.h"
#include "doctor/checks.h"
#include "doctor/selftest.h"
#include "output/common/records.h"
#include "output/common/text_table.h"

#define OPTION_SELFTEST 0x300

struct doctor_options {
	struct output_request output;
	bool selftest;
};

static error_t parse(int key, char *value, struct argp_state *state)
{
	struct doctor_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->output;
	else if (key == OPTION_SELFTEST)
		options->selftest = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	.parser = parse,
	.options =
		(const struct argp_option[]){
			{ "selftest", OPTION_SELFTEST, NULL, 0,
			  "Sample a pointer chase at known sizes, and check its levels; needs "
			  "root" },
			{},
		},
	.doc = "Say what works on this machine, why not more, and the cure. It changes nothing, "
	       "and needs no privilege.\v"
	       "Examples:\n"
	       "  hotmap doctor\n"
	       "  hotmap doctor -f json\n"
	       "  hotmap doctor --selftest",
	.children = (const struct argp_child[]){ { &records_argp }, {} },
};

static void write_findings_table(const GArray *findings, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();

	text_table_column(table, "Check", COLUMN_TEXT);
	text_table_column(table, "State", COLUMN_TEXT);
	text_table_column(table, "Detail", COLUMN_TEXT);
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		text_table_add(table, finding->check);
		text_table_add(table, health_names[finding->health]);
		text_table_add(table, finding->detail);
		if (!finding->cure)
			continue;
		text_table_add(table, "");
		text_table_add(table, "");
		text_table_printf(table, "cure: %s", finding->cure);
	}
	text_table_print(table, stream);
}

static void write_finding(const void *item, struct records *records)
{
	const struct finding *finding = item;

	records_text(records, "check", finding->check);
	records_text(records, "state", health_names[finding->health]);
	records_text(records, "detail", finding->detail);
	records_text(records, "cure", finding->cure);
	records_end(records);
}

static void write_trials_table(const GArray *trials, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	enum source source = g_array_index(trials, struct trial, 0).source;

	fprintf(stream, "A random pointer chase, sampled with --source %s (%s)\n\n",
		source_names[source], source_is_estimate(source) ? "an estimate" : "measured");
	text_table_column(table, "Size", COLUMN_NUMBER);
	text_table_column(table, "Expected", COLUMN_TEXT);
	text_table_column(table, "Samples", COLUMN_NUMBER);
	text_table_column(table, "As expected", COLUMN_NUMBER);
	text_table_column(table, "Commonest", COLUMN_TEXT);
	text_table_column(table, "Outcome", COLUMN_TEXT);
	for (guint i = 0; i < trials->len; i++) {
		const struct trial *trial = &g_array_index(trials, struct trial, i);

		text_table_printf(table, "%s KiB", COUNT_TEXT(trial->bytes >> 10));
		text_table_add(table, level_names[trial->expected]);
		text_table_count(table, trial->samples);
		text_table_share(table, trial->agreeing, trial->samples);
		text_table_add(table, level_names[trial->commonest]);
		text_table_add(table, trial_outcome_names[trial->outcome]);
	}
	text_table_print(table, stream);
}

static void write_trial(const void *item, struct records *records)
{
	const struct trial *trial = item;

	records_text(records, "source", source_names[trial->source]);
	records_count(records, "bytes", trial->bytes);
	records_text(records, "expected", level_names[trial->expected]);
	records_count(records, "samples", trial->samples);
	records_count(records, "agreeing", trial->agreeing);
	records_text(records, "commonest", level_names[trial->commonest]);
	records_text(records, "outcome", trial_outcome_names[trial->outcome]);
	records_end(records);
}

/* Findings or trials; never empty. */
struct results {
	GArray *items;
	void (*write_table)(const GArray *items, FILE *stream);
	void (*write_record)(const void *item, struct records *records);
};

static bool write_results(const char *format, const struct view *view, FILE *stream,
			  const void *context, GError **error)
{
	const struct results *results = context;
	const char *items = results->items->data;
	bool json = g_str_equal(format, "json");
	struct records records = { stream, json ? RECORDS_JSON : RECORDS_CSV_HEADER };

	if (g_str_equal(format, "table")) {
		results->write_table(results->items, stream);
		return true;
	}
	if (json)
		fputc('[', stream);
	else
		results->write_record(items, &records);
	for (size_t i = 0; i < results->items->len; i++)
		results->write_record(items + i * g_array_get_element_size(results->items),
				      &records);
	if (json)
		fputs("\n]\n", stream);
	return true;
}

static bool examine(struct outputs *outputs, GError **error)
{
	g_autoptr(GArray) findings = doctor_examine(machine_host());
	struct results results = { findings, write_findings_table, write_finding };

	return outputs_write_records(outputs, write_results, &results, error);
}

static bool selftest(struct outputs *outputs, GError **error)
{
	g_autoptr(GArray) trials = selftest_run(error);
	struct results results = { trials, write_trials_table, write_trial };
	guint right = 0;

	if (!trials || !outputs_write_records(outputs, write_results, &results, error))
		return false;
	for (guint i = 0; i < trials->len; i++)
		right += g_array_index(trials, struct trial, i).outcome == TRIAL_RIGHT;
	if (right < trials->len)
		return error_failed(
			error,
			"the levels came out right at only %u of %u sizes; try again on "
			"an idle machine, and if it stays so, do not trust them here",
			right, trials->len);
	notice("the levels came out right at each of the %u sizes", trials->len);
	return true;
}

static int run(int argc, char **argv, GError **error)
{
	struct doctor_options options = {};

	output_request_init(&options.output);
	command_parse(&argp, argc, argv, &options);

	g_autoptr(outputs) outputs = records_options_open(&options.output, error);

	if (outputs)
		(options.selftest ? selftest : examine)(outputs, error);
	output_request_deinit(&options.output);
	return 0;
}

const struct command doctor_command = { "doctor", "say what works here, and why not more", &argp,
					run };
