#include "cli/options.h"

#include <limits.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "base/whole_file.h"
#include "output/format.h"
#include "sys/cpus.h"

enum {
	OPTION_IDLE = 0x100,
	OPTION_CHILDREN,
	OPTION_MEMORY,
	OPTION_EVENT_LIST,
	OPTION_NATIVE,
	OPTION_OFF_CPU,
	OPTION_WAKERS,
	OPTION_SOURCE,
	OPTION_OP,
	OPTION_LDLAT,
	OPTION_HEAP,
	OPTION_BY,
	OPTION_LEVEL,
	OPTION_OFFSETS,
	OPTION_INLINES,
	OPTION_WEIGHT,
	OPTION_SORT,
	OPTION_TOTALS,
	OPTION_BINARY,
	OPTION_STATS,
};

static error_t outcome(struct argp_state *state, GError *error)
{
	return error ? command_refuse(state, error) : 0;
}

/* The index of the name among names[first..count), or -1 with an error that lists them. */
static int choose(const char *option, const char *name, const char *const *names, int first,
		  int count, GError **error)
{
	g_autofree char *bare = g_strstrip(g_strdup(name));
	int index = name_index(names, count, bare);
	g_autoptr(GString) known = g_string_new(NULL);

	if (index >= first)
		return index;
	for (int i = first; i < count; i++)
		g_string_append_printf(known, "%s%s", i > first ? ", " : "", names[i]);
	error_usage(error, "%s: '%s' is not one of %s", option, name, known->str);
	return -1;
}

/* An empty list has one empty item, so that it is refused like any other bad one. */
static char **split_list(const char *list)
{
	return *list ? g_strsplit(list, ",", -1) : g_strdupv((char *[]){ "", NULL });
}

/* pidof parts its ids with spaces, and pgrep with newlines. */
static void parse_ids(const char *option, const char *list, GArray *ids, GError **error)
{
	g_autoptr(GRegex) gap = g_regex_new("(?<=\\d)\\s+(?=\\d)", G_REGEX_RAW, 0, NULL);
	g_autofree char *with_commas = g_regex_replace_literal(gap, list, -1, 0, ",", 0, NULL);
	g_auto(GStrv) items = split_list(with_commas);
	uint64_t id;

	for (char **item = items; *item; item++) {
		if (!quantity_parse_count(option, *item, 1, INT_MAX, &id, error))
			return;
		g_array_append_vals(ids, &(int){ id }, 1);
	}
}

static error_t parse_target(int key, char *value, struct argp_state *state)
{
	struct target *target = state->input;
	GError *error = NULL;

	switch (key) {
	case 'a':
		target->all = true;
		break;
	case 'p':
		parse_ids("-p", value, target->pids, &error);
		break;
	case 't':
		parse_ids("-t", value, target->tids, &error);
		break;
	case 'G':
		g_ptr_array_add(target->cgroups, value);
		break;
	case 'C':
		if (!cpus_parse(value, target->cpus))
			error_usage(&error, "-C: '%s' is not a list of CPUs, such as 0,2-5", value);
		break;
	case OPTION_CHILDREN:
		target->children = true;
		break;
	case OPTION_IDLE:
		target->idle = true;
		break;
	case ARGP_KEY_ARGS:
		target->command = state->argv + state->next;
		state->next = state->argc;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return outcome(state, error);
}

const struct argp target_argp = {
	.parser = parse_target,
	.options =
		(const struct argp_option[]){
			{ "all", 'a', NULL, 0,
			  "All processes; the default without another target" },
			{ "pid", 'p', "PID,...", 0, "These processes, and their future threads" },
			{ "children", OPTION_CHILDREN, NULL, 0,
			  "With -p, also their present and future descendants" },
			{ "tid", 't', "TID,...", 0, "These threads" },
			{ "cgroup", 'G', "PATH", 0, "This v2 cgroup and all below it; repeatable" },
			{ "cpu", 'C', "LIST", 0, "Only these CPUs, such as 0,2-5" },
			{ "idle", OPTION_IDLE, NULL, 0, "Keep the idle task's samples" },
			{},
		},
};

static error_t parse_sampling(int key, char *value, struct argp_state *state)
{
	struct recorder_options *options = state->input;
	struct sampling_request *sampling = &options->sampling;
	GError *error = NULL;

	switch (key) {
	case 'e':
		g_ptr_array_add(sampling->event_texts, value);
		break;
	case 'F':
		quantity_parse_count("-F", value, 1, 1000000, &sampling->frequency_hz, &error);
		break;
	case 'c':
		quantity_parse_count("-c", value, 1, 1UL << 47, &sampling->period, &error);
		break;
	case 'g':
		options->detail.callers = true;
		break;
	case 'b':
		sampling->branches = true;
		break;
	case 'U':
		options->user_stacks_only = true;
		break;
	case 'K':
		options->kernel_stacks_only = true;
		break;
	case OPTION_NATIVE:
		options->native_stacks = true;
		break;
	case OPTION_OFF_CPU:
		g_ptr_array_add(sampling->event_texts, "off-cpu");
		break;
	case OPTION_WAKERS:
		sampling->wakers = true;
		break;
	case OPTION_EVENT_LIST:
		sampling->event_list = value;
		break;
	case OPTION_MEMORY:
		quantity_parse_size("--memory", value, &options->memory_bytes, &error);
		break;
	case ARGP_KEY_END:
		if (sampling->frequency_hz && sampling->period)
			error_usage(&error, "-F and -c both set the rate; give one of them");
		else if (options->user_stacks_only && options->kernel_stacks_only)
			error_usage(&error,
				    "-U and -K exclude each other; give neither to get both");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return outcome(state, error);
}

const struct argp sampling_argp = {
	.parser = parse_sampling,
	.options =
		(const struct argp_option[]){
			{ "event", 'e', "EVENT", 0,
			  "Sample this event; 'hotmap list' has the names" },
			{ "event-list", OPTION_EVENT_LIST, "FILE", 0,
			  "A vendor's JSON event list, for CPUs newer than libpfm4" },
			{ "off-cpu", OPTION_OFF_CPU, NULL, 0,
			  "The time for which threads did not run; -e wall adds their running "
			  "time" },
			{ "wakers", OPTION_WAKERS, NULL, 0,
			  "With either, also who ended each wait, and its stack" },
			{ "freq", 'F', "HZ", 0, "Take this many samples a second on each CPU" },
			{ "count", 'c', "PERIOD", 0, "Take a sample every PERIOD events" },
			{ "callers", 'g', NULL, 0,
			  "Take stacks even for a table of memory; unlike perf, all else has them "
			  "without it" },
			{ "branch-any", 'b', NULL, 0,
			  "Also sum the CPU's branch records: LBR, or AMD's" },
			{ "user-stacks", 'U', NULL, 0, "Show only user stacks" },
			{ "kernel-stacks", 'K', NULL, 0, "Show only kernel stacks" },
			{ "native", OPTION_NATIVE, NULL, 0,
			  "Show the native stack alone, without Python's frames" },
			{ "memory", OPTION_MEMORY, "SIZE", 0,
			  "The most that tables and caches may take (default 128M)" },
			{},
		},
};

static error_t parse_memory(int key, char *value, struct argp_state *state)
{
	struct recorder_options *options = state->input;
	struct sampling_request *sampling = &options->sampling;
	GError *error = NULL;
	uint64_t cycles = 0;

	switch (key) {
	case OPTION_SOURCE:
		sampling->source =
			choose("--source", value, source_names, SOURCE_PEBS, SOURCE_COUNT, &error);
		break;
	case OPTION_OP:
		sampling->op = choose("--op", value, op_names, OP_LOAD, OP_STORE + 1, &error);
		break;
	case OPTION_LDLAT:
		quantity_parse_count("--ldlat", value, 0, UINT16_MAX, &cycles, &error);
		sampling->least_latency = cycles;
		break;
	case OPTION_HEAP:
		options->track_heap = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return outcome(state, error);
}

const struct argp memory_argp = {
	.parser = parse_memory,
	.options =
		(const struct argp_option[]){
			{ "source", OPTION_SOURCE, "NAME", 0,
			  "pebs, ibs, spe, marked, counters, timer or faults (default: the best "
			  "one here)" },
			{ "op", OPTION_OP, "KIND", 0, "Only load or store accesses" },
			{ "ldlat", OPTION_LDLAT, "CYCLES", 0, "Ignore faster loads" },
			{ "heap", OPTION_HEAP, NULL, 0,
			  "Name every heap block by its allocation site; slows each allocation" },
			{},
		},
};

bool options_parse_by(const char *list, struct by_keys *by, GError **error)
{
	g_auto(GStrv) names = split_list(list);

	for (char **name = names; *name; name++) {
		int key = choose("--by", *name, by_key_names, 0, BY_COUNT, error);

		if (key < 0)
			return false;
		if (!by_keys_has(by, key))
			by->keys[by->count++] = key;
	}
	return true;
}

enum inlines options_parse_inlines(const char *name, GError **error)
{
	int index = choose("--inlines", name, inlines_names, INLINES_OWN, INLINES_COUNT, error);

	return MAX(index, INLINES_DEFAULT);
}

void options_parse_mask(const char *option, const char *list, const char *const *known, int first,
			int count, uint32_t *mask, GError **error)
{
	g_auto(GStrv) names = split_list(list);

	for (char **name = names; *name; name++) {
		int index = choose(option, *name, known, first, count, error);

		if (index < 0)
			return;
		*mask |= 1U << index;
	}
}

/* Such a name promises something other than the text that it will get. */
static void warn_of_endings(const struct output_request *request)
{
	for (guint i = 0; i < request->paths->len && !request->formats->len; i++) {
		const char *path = request->paths->pdata[i];

		if (!format_by_path(path) &&
		    g_regex_match_simple("\\.(png|jpe?g|pdf|gz|zst|xz|pb|prof|data|xlsx|tsv)$",
					 path, G_REGEX_CASELESS | G_REGEX_RAW, 0))
			notice("%s gets plain text, as its name implies no format; end it in .svg "
			       "for a picture, .csv for rows or .pb.gz to save the run",
			       path);
	}
}

static error_t parse_output(int key, char *value, struct argp_state *state)
{
	struct output_request *request = state->input;
	GError *error = NULL;

	switch (key) {
	case 'o':
		g_ptr_array_add(request->paths, value);
		break;
	case 'f':
		g_ptr_array_add(request->formats, value);
		break;
	case OPTION_BY:
		options_parse_by(value, &request->by, &error);
		break;
	case OPTION_LEVEL:
		options_parse_mask("--level", value, level_names, 0, LEVEL_COUNT, &request->levels,
				   &error);
		break;
	case OPTION_OFFSETS:
		request->offsets = true;
		break;
	case OPTION_INLINES:
		request->options |= 1U << VIEW_INLINES;
		request->by.inlines = options_parse_inlines(value, &error);
		break;
	case OPTION_WEIGHT:
		request->options |= 1U << VIEW_WEIGHT;
		break;
	case OPTION_SORT:
		request->options |= 1U << VIEW_SORT;
		request->sort_by_total =
			choose("--sort", value, (const char *[]){ "self", "total" }, 0, 2, &error);
		break;
	case OPTION_TOTALS:
		request->options |= 1U << VIEW_TOTALS;
		break;
	case OPTION_BINARY:
		request->options |= 1U << VIEW_BINARY;
		request->binary = value;
		break;
	case ARGP_KEY_SUCCESS:
		warn_of_endings(request);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return outcome(state, error);
}

static const char output_help[] = "Write here, in the format that the name implies; repeatable";
static const char by_help[] =
	"Split by process, thread, cgroup or state; a table, CSV or JSON also by cpu, node, dso, "
	"function, line or instruction; and one of memory by level, data, field, cacheline or page";
static const char level_help[] = "Keep only these memory levels, such as DRAM,HITM";
static const char offsets_help[] =
	"In folded text, CSV and JSON too, tell functions with no symbol apart by their address";

const struct argp output_argp = {
	.parser = parse_output,
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0, output_help },
			{ "format", 'f', "FORMAT", 0,
			  "folded, table, tree, annotate, csv, json, pprof, otlp, svg, html, "
			  "callgrind, llvm-profile or bolt" },
			{ "by", OPTION_BY, "KEY,...", 0, by_help },
			{ "level", OPTION_LEVEL, "NAME,...", 0, level_help },
			{ "offsets", OPTION_OFFSETS, NULL, 0, offsets_help },
			{ "inlines", OPTION_INLINES, "WHICH", 0, INLINES_HELP },
			{ "sort", OPTION_SORT, "self|total", 0,
			  "Order functions by their own samples, or with all that they call" },
			{ "totals", OPTION_TOTALS, NULL, 0,
			  "One row for each value of --by, not split by function" },
			{ "weight", OPTION_WEIGHT, NULL, 0,
			  "Count summed periods in folded text, instead of samples" },
			{ "binary", OPTION_BINARY, "FILE", 0,
			  "The program or library that -f llvm-profile or -f bolt is for" },
			{},
		},
};

const struct argp diff_output_argp = {
	.parser = parse_output,
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0, output_help },
			{ "format", 'f', "FORMAT", 0, "table, csv, json, svg or html" },
			{ "by", OPTION_BY, "KEY,...", 0, by_help },
			{ "level", OPTION_LEVEL, "NAME,...", 0, level_help },
			{ "offsets", OPTION_OFFSETS, NULL, 0, offsets_help },
			{ "inlines", OPTION_INLINES, "WHICH", 0, INLINES_HELP },
			{},
		},
};

static error_t parse_schedule(int key, char *value, struct argp_state *state)
{
	struct schedule *schedule = state->input;
	GError *error = NULL;

	if (key == 'd')
		quantity_parse_duration("-d", value, &schedule->duration_ns, &error);
	else if (key == 'i')
		quantity_parse_duration("-i", value, &schedule->interval_ns, &error);
	else
		return ARGP_ERR_UNKNOWN;
	return outcome(state, error);
}

const struct argp schedule_argp = {
	.parser = parse_schedule,
	.options =
		(const struct argp_option[]){
			{ "duration", 'd', "SECONDS", 0, "Stop after this long" },
			{ "interval", 'i', "SECONDS", 0, "Give a result at this interval" },
			{},
		},
};

static error_t parse_stats(int key, char *value, struct argp_state *state)
{
	if (key != OPTION_STATS)
		return ARGP_ERR_UNKNOWN;
	*(const char **)state->input = value;
	return 0;
}

const struct argp stats_argp = {
	.parser = parse_stats,
	.options =
		(const struct argp_option[]){
			{ "stats", OPTION_STATS, "FILE", 0, "Write the accounting as JSON" },
			{},
		},
};

void recorder_options_init(struct recorder_options *options, enum profile_kind kind,
			   const struct target *target)
{
	*options = (struct recorder_options){
		.target = target,
		.sampling = { .kind = kind, .event_texts = g_ptr_array_new() },
		.memory_bytes = RECORDER_DEFAULT_MEMORY_BYTES,
	};
}

void recorder_options_deinit(struct recorder_options *options)
{
	g_clear_pointer(&options->sampling.event_texts, g_ptr_array_unref);
}

void output_request_init(struct output_request *request)
{
	*request = (struct output_request){
		.paths = g_ptr_array_new(),
		.formats = g_ptr_array_new(),
	};
}

bool output_request_check(const struct output_request *request, const char *stats_path,
			  GError **error)
{
	for (guint i = 0; stats_path && i < request->paths->len; i++)
		if (whole_file_same(request->paths->pdata[i], stats_path))
			return error_usage(error, "-o and --stats both name %s; give each a file",
					   stats_path);
	return true;
}

void output_request_deinit(struct output_request *request)
{
	g_clear_pointer(&request->paths, g_ptr_array_unref);
	g_clear_pointer(&request->formats, g_ptr_array_unref);
}
