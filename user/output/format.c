#include "output/format.h"

#include "output/export/writers.h"
#include "output/optimizer/writers.h"
#include "output/picture/html.h"
#include "output/picture/svg.h"
#include "output/text/table.h"

#define FOLLOWS(option) (1U << VIEW_##option)
#define FOLLOWED_BY_ROWS (FOLLOWS(INLINES) | FOLLOWS(SORT) | FOLLOWS(TOTALS))

static const struct format formats[] = {
	{ "folded",
	  { ".folded" },
	  folded_write,
	  .sums_events = true,
	  .appends = true,
	  .has_stacks = true,
	  .unnamed_by_file = true,
	  .follows = FOLLOWS(INLINES) | FOLLOWS(WEIGHT) },
	{ "table",
	  {},
	  table_write,
	  .has_branches = true,
	  .appends = true,
	  .has_rows = true,
	  .inlines = INLINES_OWN,
	  .follows = FOLLOWED_BY_ROWS },
	{ "csv",
	  { ".csv" },
	  csv_write,
	  .appends = true,
	  .has_rows = true,
	  .unnamed_by_file = true,
	  .follows = FOLLOWED_BY_ROWS },
	{ "json",
	  { ".json", ".jsonl" },
	  json_write,
	  .has_branches = true,
	  .appends = true,
	  .has_rows = true,
	  .unnamed_by_file = true,
	  .follows = FOLLOWED_BY_ROWS },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  pprof_write,
	  .has_branches = true,
	  .is_binary = true,
	  .has_stacks = true,
	  .has_all = true },
	{ "otlp", { ".otlp" }, otlp_write, .is_binary = true, .has_stacks = true, .has_all = true },
	{ "svg",
	  { ".svg" },
	  svg_write,
	  .sums_events = true,
	  .has_stacks = true,
	  .follows = FOLLOWS(INLINES) },
	{ "html",
	  { ".html", ".htm" },
	  html_write,
	  .has_stacks = true,
	  .has_all = true,
	  .inlines = INLINES_OWN,
	  .follows = FOLLOWS(INLINES) },
	{ "callgrind", { ".callgrind" }, callgrind_write, .has_stacks = true },
	{ "tree",
	  {},
	  tree_write,
	  .appends = true,
	  .has_stacks = true,
	  .inlines = INLINES_OWN,
	  .follows = FOLLOWS(INLINES) | FOLLOWS(CALLERS) },
	{ "annotate",
	  {},
	  annotate_write,
	  .appends = true,
	  .sums_events = true,
	  .inlines = INLINES_OWN,
	  .follows = FOLLOWS(INLINES) },
	{ "llvm-profile",
	  {},
	  llvm_profile_write,
	  .has_branches = true,
	  .follows = FOLLOWS(BINARY) },
	{ "bolt", { ".fdata" }, bolt_write, .has_branches = true, .follows = FOLLOWS(BINARY) },
};

const struct format *format_by_name(const char *name, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (g_ascii_strcasecmp(formats[i].name, name) == 0)
			return &formats[i];
		g_string_append_printf(known, "%s%s", i ? ", " : "", formats[i].name);
	}
	error_usage(error, "-f: '%s' is not one of %s", name, known->str);
	return NULL;
}

const struct format *format_by_path(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);
	g_autofree char *name = g_path_get_basename(lower);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		for (const char *const *ending = formats[i].endings; *ending; ending++)
			if (g_str_has_suffix(name, *ending))
				return &formats[i];
	/* The names that KCachegrind's file dialog shows. */
	return g_str_has_prefix(name, "callgrind.out") ? format_by_name("callgrind", NULL) : NULL;
}

const struct format *format_default(enum profile_kind kind)
{
	return format_by_name(kind == PROFILE_MEMORY ? "table" : "folded", NULL);
}

char *formats_following(enum view_option option)
{
	GString *names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i].follows & 1U << option)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       formats[i].name);
	return g_string_free(names, false);
}

void format_add_detail(const struct format *format, enum profile_kind kind,
		       const struct by_keys *by, struct detail *detail)
{
	bool is_memory = kind == PROFILE_MEMORY;
	bool all = format->has_all && is_memory;
	bool is_table = format->write == table_write;
	bool findings = is_memory && !by->count && (is_table || format->write == json_write);
	bool contention = is_table && by_keys_has(by, BY_CACHELINE);
	bool fields = all || findings || contention || by_keys_has(by, BY_FIELD);
	enum grain grain = all || contention		   ? GRAIN_BYTE
			   : by_keys_has(by, BY_CACHELINE) ? GRAIN_LINE
			   : by_keys_has(by, BY_PAGE)	   ? GRAIN_PAGE
							   : GRAIN_NONE;

	detail->callers |= format->has_stacks || !is_memory;
	detail->branches |= format->has_branches;
	detail->times |= format->has_all;
	detail->cpus |= all || by_keys_has(by, BY_CPU) || by_keys_has(by, BY_NODE);
	detail->objects |= fields || by_keys_has(by, BY_DATA);
	detail->findings |= findings;
	detail->fields |= fields;
	detail->listings |= format->has_all || format->write == annotate_write ||
			    (is_table && (by_keys_has(by, BY_LINE) || by_keys_has(by, BY_FIELD) ||
					  by_keys_has(by, BY_INSTRUCTION)));
	detail->shown_grain = MAX(detail->shown_grain, grain);
	detail->grain = detail->findings ? GRAIN_BYTE : detail->shown_grain;
}

bool view_suits_kind(const struct by_keys *by, uint32_t levels, enum profile_kind kind,
		     GError **error)
{
	if (kind == PROFILE_MEMORY)
		return true;
	if (levels)
		return error_usage(error, "--level" IS_FOR_MEMORY);
	for (unsigned int i = 0; i < by->count; i++)
		if (by->keys[i] == BY_LEVEL || by->keys[i] >= BY_DATA)
			return error_usage(error, "--by %s" IS_FOR_MEMORY,
					   by_key_names[by->keys[i]]);
	return true;
}
