#include "base/notice.h"
#include "cli/event_options.h"
#include "event/reference.h"
#include "output/common/records.h"
#include "output/common/text_table.h"

struct list_options {
	struct naming_options naming;
	struct output_request output;
	const char *pattern;
	bool all;
};

struct event_listing {
	const GPtrArray *events; /* struct event_facts */
	bool for_this_machine;
	bool all;
};

static error_t parse(int key, char *value, struct argp_state *state)
{
	struct list_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->naming;
		state->child_inputs[1] = &options->output;
		return 0;
	case 'a':
		options->all = true;
		return 0;
	case ARGP_KEY_ARG:
		if (options->pattern)
			return ARGP_ERR_UNKNOWN;
		options->pattern = value;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.parser = parse,
	.options =
		(const struct argp_option[]){
			{ "all", 'a', NULL, 0, "Also the events that do not work here" },
			{},
		},
	.args_doc = "[PATTERN]",
	.doc = "Look events up: their encoding, whether they are precise and give addresses, and "
	       "what they count. PATTERN is part of a name, a glob, a raw code, or part of a "
	       "description.\v"
	       "Examples:\n"
	       "  hotmap list                       what works on this machine\n"
	       "  hotmap list tlb                   the names that hold this\n"
	       "  hotmap list 'sched:*'             tracepoints, which only a pattern shows\n"
	       "  hotmap list --model skl r81d0     what this code is on Skylake",
	.children = (const struct argp_child[]){ { &naming_argp }, { &records_argp }, {} },
};

static bool is_shown(const struct event_listing *listing, const struct event_facts *facts)
{
	return listing->all || !facts->problem;
}

static void write_table(const struct event_listing *listing, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	g_autoptr(GPtrArray) problems = g_ptr_array_new();
	guint hidden = 0, number;

	text_table_column(table, "Event", COLUMN_TEXT);
	text_table_column(table, "Encoding", COLUMN_TEXT);
	text_table_column(table, "Precise", COLUMN_TEXT);
	text_table_column(table, "Address", COLUMN_TEXT);
	text_table_column(table, "Works here", COLUMN_TEXT);
	text_table_column(table, "Counts", COLUMN_TEXT);
	for (guint i = 0; i < listing->events->len; i++) {
		const struct event_facts *facts = listing->events->pdata[i];

		if (!is_shown(listing, facts)) {
			hidden++;
			continue;
		}
		text_table_add(table, facts->name);
		text_table_add(table, facts->encoding ?: "");
		text_table_add(table, facts->can_be_precise ? "yes" : "");
		text_table_add(table, facts->gives_address ? "yes" : "");
		if (!facts->problem) {
			text_table_add(table,
				       listing->all && listing->for_this_machine ? "yes" : "");
		} else {
			if (!g_ptr_array_find_with_equal_func(problems, facts->problem, g_str_equal,
							      &number)) {
				number = problems->len;
				g_ptr_array_add(problems, facts->problem);
			}
			text_table_printf(table, "no [%u]", number + 1);
		}
		text_table_add(table, facts->description);
	}
	text_table_print(table, stream);
	for (guint i = 0; i < problems->len; i++) {
		g_autofree char *problem = text_printable(problems->pdata[i]);

		fprintf(stream, "%s[%u] %s\n", i ? "" : "\n", i + 1, problem);
	}
	if (hidden)
		fprintf(stream, "\n%s more do not work here; --all shows them, and why.\n",
			COUNT_TEXT(hidden));
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void write_record(const struct event_listing *listing, const struct event_facts *facts,
			 struct records *records)
{
	records_text(records, "event", facts->name);
	records_text(records, "origin", facts->origin);
	records_text(records, "encoding", facts->encoding);
	records_number(records, "precise", truth(facts->can_be_precise));
	records_number(records, "address", truth(facts->gives_address));
	records_number(records, "works",
		       listing->for_this_machine || facts->problem ? truth(!facts->problem) : NULL);
	records_text(records, "problem", facts->problem);
	records_text(records, "description", facts->description);
	records_end(records);
}

static bool write_listing(const char *format, const struct view *view, FILE *stream,
			  const void *context, GError **error)
{
	const struct event_listing *listing = context;
	bool json = g_str_equal(format, "json");
	struct records records = { stream, json ? RECORDS_JSON : RECORDS_CSV_HEADER };

	if (g_str_equal(format, "table")) {
		write_table(listing, stream);
		return true;
	}
	if (json)
		fputc('[', stream);
	else
		write_record(listing, &(struct event_facts){}, &records);
	for (guint i = 0; i < listing->events->len; i++)
		if (is_shown(listing, listing->events->pdata[i]))
			write_record(listing, listing->events->pdata[i], &records);
	if (json)
		fputs("\n]\n", stream);
	return true;
}

static bool list(const struct list_options *options, GError **error)
{
	g_autoptr(catalog) catalog = naming_options_catalog(&options->naming, error);
	g_autoptr(GPtrArray) events =
		catalog ? reference_find(catalog, options->pattern, error) : NULL;
	g_autoptr(outputs) outputs = events ? records_options_open(&options->output, error) : NULL;

	if (!outputs)
		return false;
	if (!catalog_model(catalog) && !catalog->listed)
		notice("libpfm4 does not know this CPU; for its vendor's names, give --event-list");

	struct event_listing listing = { events, !catalog->model_was_named,
					 options->all || options->pattern };

	return outputs_write_records(outputs, write_listing, &listing, error);
}

static int run(int argc, char **argv, GError **error)
{
	struct list_options options = {};

	output_request_init(&options.output);
	command_parse(&argp, argc, argv, &options);
	list(&options, error);
	output_request_deinit(&options.output);
	return 0;
}

const struct command list_command = { "list", "look events up", &argp, run };
