/* Text for people: a headline, the views that --by asks for, and the tables of its kind. */
#include "output/text/table.h"

#include "analysis/function_list.h"
#include "analysis/summary.h"
#include "output/text/data_views.h"

const char *const op_titles[OP_COUNT] = {
	[OP_LOAD] = "Loads",
	[OP_STORE] = "Stores",
	[OP_UNKNOWN] = "Accesses of unknown kind",
};

static const char *const key_titles[BY_COUNT] = {
	[BY_PROCESS] = "Process",   [BY_THREAD] = "Thread", [BY_CGROUP] = "Cgroup",
	[BY_CPU] = "CPU",	    [BY_NODE] = "Node",	    [BY_DSO] = "Module",
	[BY_FUNCTION] = "Function", [BY_LINE] = "Line",	    [BY_INSTRUCTION] = "Instruction",
	[BY_DATA] = "Data",	    [BY_FIELD] = "Field",   [BY_CACHELINE] = "Cache line",
	[BY_PAGE] = "Page",
};

guint table_row_limit(const struct by_keys *by)
{
	bool has_view = by_keys_has(by, BY_CACHELINE) || by_keys_has(by, BY_LINE) ||
			by_keys_has(by, BY_INSTRUCTION) || by_keys_has(by, BY_FIELD);

	return has_view ? TABLE_ROWS_AFTER_VIEW : TABLE_MOST_ROWS;
}

void table_key_columns(struct text_table *table, const struct by_keys *by)
{
	for (unsigned int i = 0; i < by->count; i++)
		text_table_column(table, key_titles[by->keys[i]], COLUMN_NAME);
}

void table_key_cells(struct text_table *table, const struct rows *rows, const struct row *row)
{
	for (unsigned int i = 0; i < rows->by.count; i++)
		text_table_add(table, row->cells[i] ? row->cells[i] : "[unknown]");
}

void table_print_rest(guint rows, uint64_t samples, const char *by, FILE *stream)
{
	if (rows)
		fprintf(stream, "… and %s more, with %s sample%s; %s-f csv has them all\n",
			COUNT_TEXT(rows), COUNT_TEXT(samples), samples == 1 ? "" : "s", by);
}

static void print_functions(const struct function_list *list, const struct function_entry *entries,
			    guint count, uint64_t samples, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	guint shown = MIN(count, table_row_limit(&list->rows->by));
	uint64_t rest = samples;

	text_table_column(table, "Self", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	text_table_column(table, "Total", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	table_key_columns(table, &list->rows->by);
	text_table_column(table, "Function", COLUMN_TEXT);
	for (guint i = 0; i < shown; i++) {
		text_table_count(table, entries[i].self);
		text_table_share(table, entries[i].self, samples);
		text_table_add(table, list->by_place ? "" : COUNT_TEXT(entries[i].total));
		text_table_share(table, entries[i].total, list->by_place ? 0 : samples);
		table_key_cells(table, list->rows, entries[i].row);
		text_table_add(table, entries[i].function);
		rest -= entries[i].self;
	}
	text_table_print(table, stream);
	table_print_rest(count - shown, rest, "", stream);
}

static void stack_table_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(function_list) list = function_list_create(profile, view);
	const struct function_entry *entries = (struct function_entry *)list->entries->data;

	for (guint first = 0, end = 0; first < list->entries->len; first = end) {
		uint64_t samples = 0;

		for (; end < list->entries->len && entries[end].series == entries[first].series;
		     end++)
			samples += entries[end].self;
		fputc('\n', stream);
		if (profile->events->len > 1)
			fprintf(stream, "%s:\n",
				event_or_default(profile, entries[first].series)->name);
		print_functions(list, entries + first, end - first, samples, stream);
	}
}

static bool any_sample_has(const struct profile *profile, enum by_key key)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < profile->samples->len; i++)
		if (row_key_append(key, &profile_sample(profile, i)->key, text))
			return true;
	return false;
}

static void explain_empty_keys(const struct profile *profile, const struct by_keys *by,
			       FILE *stream)
{
	for (unsigned int i = 0; i < by->count && profile->samples->len; i++) {
		enum by_key key = by->keys[i];

		if (any_sample_has(profile, key))
			continue;
		fprintf(stream, "\n--by %s has nothing to show: %s.\n", by_key_names[key],
			key == BY_LINE	 ? "no sampled code has line numbers; build it with -g"
			: key >= BY_DATA ? "no sample has a data address that says so"
					 : "the samples do not record it");
	}
}

bool table_write(const struct profile *profile, const struct view *view, FILE *stream,
		 GError **error)
{
	g_autofree char *headline = summary_headline(profile);
	struct window span = summary_span(profile);

	if (view->continues)
		fputc('\n', stream);
	if (view->interval) {
		g_autoptr(GDateTime) end = g_date_time_new_from_unix_local(
			(span.start_ns + span.duration_ns) / 1000000000);
		g_autofree char *time = g_date_time_format(end, "%T");

		fprintf(stream, "%s · ", time);
	}
	fprintf(stream, "%s\n", headline);
	for (guint i = 0; i < profile->notes->len; i++)
		fprintf(stream, "Note: %s\n", (const char *)g_ptr_array_index(profile->notes, i));
	explain_empty_keys(profile, &view->by, stream);
	if (by_keys_has(&view->by, BY_CACHELINE))
		contention_write(profile, view, stream);
	if (by_keys_has(&view->by, BY_LINE) || by_keys_has(&view->by, BY_INSTRUCTION))
		annotation_write(profile, view, stream);
	if (by_keys_has(&view->by, BY_FIELD))
		layouts_write(profile, view, stream);
	if (profile->kind == PROFILE_MEMORY)
		memory_table_write(profile, view, stream);
	else
		stack_table_write(profile, view, stream);
	return true;
}
