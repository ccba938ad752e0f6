#include "cli/event_options.h"

enum {
	OPTION_MODEL = 0x200,
	OPTION_EVENT_LIST,
};

static error_t parse_naming(int key, char *value, struct argp_state *state)
{
	struct naming_options *options = state->input;

	if (key == OPTION_MODEL)
		options->model = value;
	else if (key == OPTION_EVENT_LIST)
		options->event_list = value;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp naming_argp = {
	.parser = parse_naming,
	.options =
		(const struct argp_option[]){
			{ "model", OPTION_MODEL, "NAME", 0,
			  "Take vendor names from this libpfm4 model, such as skl or zen3" },
			{ "event-list", OPTION_EVENT_LIST, "FILE", 0,
			  "A vendor's JSON event list, for CPUs newer than libpfm4" },
			{},
		},
};

static error_t parse_records(int key, char *value, struct argp_state *state)
{
	return key == 'o' || key == 'f' ? output_argp.parser(key, value, state) : ARGP_ERR_UNKNOWN;
}

const struct argp records_argp = {
	.parser = parse_records,
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0,
			  "Write here, in the format that the name implies; repeatable" },
			{ "format", 'f', "FORMAT", 0, "table, csv or json" },
			{},
		},
};

struct catalog *naming_options_catalog(const struct naming_options *options, GError **error)
{
	return catalog_create(machine_host(), options->model, options->event_list, error);
}

struct outputs *records_options_open(const struct output_request *request, GError **error)
{
	return outputs_open_records(request, (const char *[]){ "table", "csv", "json", NULL },
				    error);
}
