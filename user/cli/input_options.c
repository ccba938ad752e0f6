#include "cli/input_options.h"

#include "base/whole_file.h"
#include "cli/filter_options.h"
#include "input/later_names.h"
#include "profile/names.h"

#define USUAL_CGROUP_ROOT "/sys/fs/cgroup"

enum {
	OPTION_OP = 0x100,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_SYMFS,
	OPTION_DEBUG_FILE,
	OPTION_KALLSYMS,
};

static void add_items(const char *option, const char *list, GPtrArray *items, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(list, ",", -1);

	if (!*parts || g_strv_contains((const char **)parts, ""))
		error_usage(error, "%s: '%s' is not a list of ids or names", option, list);
	for (char **part = parts; *part; part++)
		g_ptr_array_add(items, g_strdup(g_strstrip(*part)));
}

/* The file may be from another machine, so our own mounts say nothing about it. */
static char *cgroup_from_root(const char *path)
{
	for (const char *const *root =
		     (const char *[]){ USUAL_CGROUP_ROOT "/unified", USUAL_CGROUP_ROOT, NULL };
	     *root; root++)
		if (g_str_has_prefix(path, *root) && strchr("/", path[strlen(*root)]))
			return g_canonicalize_filename(
				path[strlen(*root)] ? path + strlen(*root) : "/", "/");
	return g_canonicalize_filename(path, "/");
}

static error_t parse_input(int key, char *value, struct argp_state *state)
{
	struct input_request *request = state->input;
	struct profile_filter *filter = &request->options.filter;
	GError *error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = filter;
		break;
	case 'p':
		add_items("-p", value, filter->processes, &error);
		break;
	case 't':
		add_items("-t", value, filter->threads, &error);
		break;
	case 'G':
		g_ptr_array_add(filter->cgroups, cgroup_from_root(value));
		break;
	case 'e':
		g_ptr_array_add(filter->events, value);
		break;
	case OPTION_OP:
		filter->op = NAME_INDEX(op_names, value);
		if (filter->op != OP_LOAD && filter->op != OP_STORE)
			error_usage(&error, "--op: '%s' is not one of load, store", value);
		break;
	case OPTION_SINCE:
		time_parse_since("--since", value, &request->options.times, &error);
		break;
	case OPTION_UNTIL:
		time_parse_until("--until", value, &request->options.times, &error);
		break;
	case OPTION_SYMFS:
		request->options.symfs = value;
		break;
	case OPTION_DEBUG_FILE:
		g_ptr_array_add(request->debug_files, value);
		request->options.has_debug_files = true;
		break;
	case OPTION_KALLSYMS:
		request->options.kallsyms = value;
		if (access(value, R_OK) != 0)
			error_errno(&error, "--kallsyms: cannot read %s", value);
		else if (g_file_test(value, G_FILE_TEST_IS_DIR))
			error_usage(&error,
				    "--kallsyms: %s is a folder; name a copy of /proc/kallsyms",
				    value);
		break;
	case ARGP_KEY_ARG:
		g_ptr_array_add(request->paths, value);
		break;
	case ARGP_KEY_SUCCESS:
		g_ptr_array_add(request->paths, NULL);
		g_ptr_array_add(request->debug_files, NULL);
		request->options.names = later_names_create(
			request->options.symfs, (const char **)request->debug_files->pdata, &error);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return error ? command_refuse(state, error) : 0;
}

const struct argp input_argp = {
	.parser = parse_input,
	.children = (const struct argp_child[]){ { &filter_argp }, {} },
	.options =
		(const struct argp_option[]){
			{ "pid", 'p', "PID,...", 0, "Only these processes, by id or by name" },
			{ "tid", 't', "TID,...", 0, "Only these threads, by id or by name" },
			{ "cgroup", 'G', "PATH", 0,
			  "Only this cgroup and all below it; repeatable" },
			{ "event", 'e', "EVENT", 0,
			  "Only this event, or this value of another tool's pprof" },
			{ "op", OPTION_OP, "KIND", 0, "Only load or store accesses" },
			{ "since", OPTION_SINCE, "TIME", 0,
			  "Only intervals from then on: 10m ago, 2026-12-25T14:00, or +12.5 "
			  "seconds from the start" },
			{ "until", OPTION_UNTIL, "TIME", 0, "Only intervals up to then" },
			{ "symfs", OPTION_SYMFS, "DIR", 0,
			  "Name frames from the programs and debug files under this folder" },
			{ "debug-file", OPTION_DEBUG_FILE, "FILE", 0,
			  "Name frames from this unstripped program or debug file; repeatable" },
			{ "kallsyms", OPTION_KALLSYMS, "FILE", 0,
			  "The /proc/kallsyms of the machine where perf ran" },
			{},
		},
};

void input_request_init(struct input_request *request)
{
	*request = (struct input_request){ .paths = g_ptr_array_new(),
					   .debug_files = g_ptr_array_new() };
	request->options.filter = (struct profile_filter){
		.processes = g_ptr_array_new_with_free_func(g_free),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.cgroups = g_ptr_array_new_with_free_func(g_free),
		.events = g_ptr_array_new(),
	};
}

void input_request_deinit(struct input_request *request)
{
	struct profile_filter *filter = &request->options.filter;

	g_clear_pointer(&request->options.names, later_names_finish);
	g_ptr_array_unref(request->paths);
	g_ptr_array_unref(request->debug_files);
	g_ptr_array_unref(filter->processes);
	g_ptr_array_unref(filter->threads);
	g_ptr_array_unref(filter->cgroups);
	g_ptr_array_unref(filter->events);
	filter_options_deinit(filter);
}

static bool spares_inputs(const struct input_request *request, const char *path, GError **error)
{
	for (char **input = (char **)request->paths->pdata; path && *input; input++)
		if (whole_file_same(*input, path))
			return error_usage(
				error,
				"%s is being read, and would be replaced; write to another file",
				path);
	return true;
}

bool input_request_check(const struct input_request *request, const struct output_request *output,
			 const char *stats_path, GError **error)
{
	for (guint i = 0; i < output->paths->len; i++)
		if (!spares_inputs(request, output->paths->pdata[i], error))
			return false;
	return spares_inputs(request, stats_path, error);
}
