/* Text for people: a headline, the views that --by asks for, and the tables of its kind. */
#include "output/text/table.h"

#include "analysis/function_list.h"
#include "analysis/measure.h"
#include "analysis/summary.h"
#include "analysis/wait_list.h"
#include "output/text/branch_table.h"
#include "output/text/data_views.h"
#include "profile/waits.h"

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
	[BY_PAGE] = "Page",	    [BY_STATE] = "State",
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

void table_hidden_column(struct text_table *table)
{
	text_table_column(table, "Of that, in", COLUMN_TEXT);
}

void table_hidden_cell(struct text_table *table, const struct hidden_code *hidden, uint64_t weight)
{
	g_autofree char *name = text_shorten_templates(hidden->function ?: "", 0);

	if (hidden->function && weight)
		text_table_printf(table, "%3.0f%% %s", 100.0 * hidden->weight / weight, name);
	else
		text_table_add(table, "");
}

static void print_functions(const struct function_list *list, const struct function_entry *entries,
			    guint count, bool waits, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	guint shown = MIN(count, table_row_limit(&list->rows->by));
	uint64_t whole = 0, rest = 0;

	for (guint i = 0; i < count; i++) {
		whole += function_self(list, &entries[i]);
		rest += i < shown ? 0 : entries[i].self;
	}
	text_table_column(table, "Self", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	text_table_column(table, "Total", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	table_key_columns(table, &list->rows->by);
	text_table_column(table, "Function", COLUMN_TEXT);
	table_hidden_column(table);
	for (const struct function_entry *entry = entries; entry < entries + shown; entry++) {
		g_autofree char *name =
			text_shorten_templates(entry->function ?: "", TEXT_NAME_WIDTH);

		text_table_add(table, waits ? TIME_TEXT(entry->weight) : COUNT_TEXT(entry->self));
		text_table_share(table, function_self(list, entry), whole);
		text_table_add(table, list->by_place ? ""
				      : waits	     ? TIME_TEXT(entry->total_weight)
						     : COUNT_TEXT(entry->total));
		text_table_share(table, function_total(list, entry), list->by_place ? 0 : whole);
		table_key_cells(table, list->rows, entry->row);
		text_table_add(table, name);
		table_hidden_cell(table, &entry->hidden, entry->weight);
	}
	text_table_print(table, stream);
	table_print_rest(count - shown, rest, "", stream);
}

void table_begin_series(const struct profile *profile, uint8_t series, FILE *stream)
{
	g_autofree char *name = series_name(profile, series);

	fputc('\n', stream);
	if (profile->events->len > 1)
		fprintf(stream, "%s:\n", name);
}

static void write_list(const struct profile *profile, const struct view *view, bool with_waits,
		       FILE *stream)
{
	g_autoptr(function_list) list = function_list_create(profile, view);
	const struct function_entry *entries = (struct function_entry *)list->entries->data;

	for (guint first = 0, end = 0; first < list->entries->len; first = end) {
		bool waits = event_or_default(profile, entries[first].series)->waits;

		while (end < list->entries->len && entries[end].series == entries[first].series)
			end++;
		if (waits && !with_waits)
			continue;
		table_begin_series(profile, entries[first].series, stream);
		print_functions(list, entries + first, end - first, waits, stream);
	}
}

/* Keys such as `process` give a total for each, and then the functions in each. */
static void stack_table_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	struct view totals = *view;
	bool lists_waits = !view->totals && !view->sort_by_total && wait_list_suits(&view->by);

	totals.totals = true;
	if (view->by.count && !view->totals && !keys_name_place(&view->by) &&
	    !by_keys_has(&view->by, BY_FUNCTION))
		write_list(profile, &totals, true, stream);
	if (!lists_waits || profile_has_samples_of(profile, false))
		write_list(profile, view, !lists_waits, stream);
	if (lists_waits && profile_has_samples_of(profile, true))
		wait_table_write(profile, view, stream);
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
			key == BY_LINE	  ? "no sampled code has line numbers; build it with -g"
			: key == BY_STATE ? "only the events off-cpu and wall record it"
			: key >= BY_DATA  ? "no sample has a data address that says so"
					  : "the samples do not record it");
	}
}

void table_write_heading(const struct profile *profile, const struct view *view, FILE *stream)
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
	if (profile->kind == PROFILE_STACKS && periods_need_note(profile))
		fputs("Note: " SHARES_ARE_OF_PERIODS "\n", stream);
	if (g_tree_nnodes(profile->accounting.time_ns)) {
		g_autoptr(GString) times = g_string_new(NULL);

		accounting_append_times(&profile->accounting, times);
		fprintf(stream, "In all, %s\n", times->str);
	}
}

bool table_write(const struct profile *profile, const struct view *view, FILE *stream,
		 GError **error)
{
	table_write_heading(profile, view, stream);
	explain_empty_keys(profile, &view->by, stream);
	if (!view->by.count)
		findings_write(profile, view, stream);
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
	branch_table_write(profile, view, stream);
	return true;
}
