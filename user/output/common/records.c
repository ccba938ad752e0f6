#include "output/common/records.h"

#include <inttypes.h>

#include "analysis/function_list.h"
#include "analysis/wait_list.h"
#include "base/text.h"
#include "output/common/csv_cell.h"
#include "profile/waits.h"

void json_print(json_object *value, FILE *stream)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), stream);
	json_object_put(value);
}

json_object *json_text(const char *text)
{
	g_autofree char *printable = text ? text_printable(text) : NULL;

	return text ? json_object_new_string(printable) : NULL;
}

static bool is_json(const struct records *records)
{
	return records->form >= RECORDS_JSON;
}

/* Whether the value is still to be written. */
static bool begin_cell(struct records *records, const char *name)
{
	bool is_header = records->form == RECORDS_CSV_HEADER;

	if (records->column++)
		fputc(',', records->stream);
	else if (is_json(records))
		fprintf(records->stream, "%s%s{", records->count ? "," : "",
			records->form == RECORDS_JSON ? "\n" : "");
	else if (records->time)
		fprintf(records->stream, "%s,", is_header ? "time" : records->time);
	if (is_header || is_json(records))
		fprintf(records->stream, is_header ? "%s" : "\"%s\":", name);
	return !is_header;
}

void records_text(struct records *records, const char *name, const char *text)
{
	if (!begin_cell(records, name))
		return;
	if (is_json(records))
		json_print(json_text(text), records->stream);
	else
		csv_cell_write(text, records->stream);
}

void records_number(struct records *records, const char *name, const char *number)
{
	if (begin_cell(records, name))
		fputs(number ? number : is_json(records) ? "null" : "", records->stream);
}

void records_count(struct records *records, const char *name, uint64_t count)
{
	if (begin_cell(records, name))
		fprintf(records->stream, "%" PRIu64, count);
}

void records_ratio(struct records *records, const char *name, double part, double whole)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	records_number(records, name,
		       whole > 0 ? g_ascii_formatd(text, sizeof(text), "%.6g", part / whole)
				 : NULL);
}

void records_end(struct records *records)
{
	fputc(is_json(records) ? '}' : '\n', records->stream);
	records->column = 0;
	records->count++;
	if (records->form == RECORDS_CSV_HEADER)
		records->form = RECORDS_CSV;
}

/* The row is NULL in the header. */
static void write_keys(struct records *records, const struct rows *rows, const struct row *row,
		       unsigned int first, unsigned int end)
{
	for (unsigned int i = first; i < end; i++) {
		enum by_key key = rows->by.keys[i];
		const char *cell = row ? row->cells[i] : NULL;

		if (key == BY_CPU || key == BY_NODE)
			records_number(records, by_key_names[key], cell);
		else
			records_text(records, by_key_names[key], cell);
	}
}

static void write_event(struct records *records, const struct profile *profile, uint8_t series)
{
	g_autofree char *name = series_name(profile, series);

	records_text(records, "event", name);
}

static void write_access(struct records *records, const struct profile *profile,
			 const struct rows *rows, const struct row *row,
			 const struct row_part *part)
{
	enum source source = event_or_default(profile, part->series)->source;

	write_keys(records, rows, row, 0, rows->asked_count);
	records_text(records, "op", op_names[part->op]);
	records_text(records, "level", level_names[part->level]);
	records_count(records, "samples", part->values.samples);
	if (part->values.latency_samples || part->values.latency_cycles)
		records_count(records, "latency_cycles", part->values.latency_cycles);
	else
		records_number(records, "latency_cycles", NULL);
	records_text(records, "source", source ? source_names[source] : NULL);
	records_count(records, "weight", part->values.weight);
	write_event(records, profile, part->series);
	records_count(records, "latency_samples", part->values.latency_samples);
	records_count(records, "tlb_misses", part->tlb_misses);
	records_count(records, "locked", part->locked);
	records_count(records, "doubtful", part->doubtful);
	write_keys(records, rows, row, rows->asked_count, rows->by.count);
	records_end(records);
}

static void write_accesses(struct records *records, const struct profile *profile,
			   const struct view *view)
{
	g_autoptr(rows) rows = rows_group(profile, &view->by, NULL, NULL);

	if (records->form == RECORDS_CSV_HEADER)
		write_access(records, profile, rows, NULL, &(struct row_part){});
	for (guint i = 0; i < rows->list->len; i++) {
		const struct row *row = g_ptr_array_index(rows->list, i);

		for (const struct row_part *part = row->parts; part; part = part->next)
			write_access(records, profile, rows, row, part);
	}
}

static void write_function(struct records *records, const struct profile *profile,
			   const struct function_list *list, const struct function_entry *entry)
{
	const struct rows *rows = list->rows;

	write_keys(records, rows, entry->row, 0, rows->asked_count);
	if (!list->by_place)
		records_text(records, "function", entry->function);
	records_count(records, "samples", entry->self);
	if (!list->by_place)
		records_count(records, "total_samples", entry->total);
	records_count(records, "weight", entry->weight);
	write_event(records, profile, entry->series);
	write_keys(records, rows, entry->row, rows->asked_count, rows->by.count);
	records_end(records);
}

static void write_functions(struct records *records, const struct profile *profile,
			    const struct view *view)
{
	g_autoptr(function_list) list = function_list_create(profile, view);

	if (records->form == RECORDS_CSV_HEADER)
		write_function(records, profile, list, &(struct function_entry){});
	for (guint i = 0; i < list->entries->len; i++)
		write_function(records, profile, list,
			       &g_array_index(list->entries, struct function_entry, i));
}

static void write_known(struct records *records, const char *name, uint64_t count)
{
	if (count)
		records_count(records, name, count);
	else
		records_number(records, name, NULL);
}

static void write_wait(struct records *records, const struct profile *profile,
		       const struct rows *rows, const struct wait_entry *entry)
{
	write_keys(records, rows, entry->group->row, 0, rows->by.count);
	records_text(records, "thread_group", entry->group->name);
	records_text(records, "state", state_names[entry->state]);
	records_text(records, "where", entry->path);
	records_text(records, "call", entry->call);
	records_count(records, "total_ns", entry->total_ns);
	records_count(records, "waits", entry->count);
	write_known(records, "median_ns", entry->median_ns);
	write_known(records, "longest_ns", entry->longest_ns);
	write_known(records, "threads", entry->threads);
	records_number(records, "idle", entry->is_idle ? "true" : "false");
	records_text(records, "waker", entry->wakers->text);
	write_known(records, "waker_ns", entry->wakers->total_ns);
	write_event(records, profile, entry->group->event);
	records_end(records);
}

static void write_waits(struct records *records, const struct profile *profile,
			const struct view *view)
{
	g_autoptr(wait_list) list = wait_list_create(profile, &view->by);

	if (records->form == RECORDS_CSV_HEADER)
		write_wait(records, profile, list->rows,
			   &(struct wait_entry){ &(struct thread_group){} });
	for (guint i = 0; i < list->entries->len; i++)
		write_wait(records, profile, list->rows, list->entries->pdata[i]);
}

/* All intervals of a run have the same columns, whichever events have samples in them. */
static bool lists_waits(const struct profile *profile, const struct view *view)
{
	return !view->totals && !view->sort_by_total && wait_list_suits(&view->by) &&
	       (view->interval ? !profile_has_event_of(profile, false)
			       : profile_is_of_waits(profile));
}

void records_write_rows(struct records *records, const struct profile *profile,
			const struct view *view)
{
	if (profile->kind == PROFILE_MEMORY)
		write_accesses(records, profile, view);
	else if (lists_waits(profile, view))
		write_waits(records, profile, view);
	else
		write_functions(records, profile, view);
}
