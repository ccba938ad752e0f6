#include "analysis/contention.h"
#include "analysis/frame.h"
#include "analysis/rows.h"
#include "output/common/text_table.h"
#include "output/common/writer.h"
#include "output/text/data_views.h"

#define MAX_LINES 10
#define MAX_ROWS 24
#define MAX_THREADS_NAMED 2

/* The accesses at one offset by one line of code, from any thread. */
struct offset_row {
	const struct line_access *first;
	char *code;
	struct access_counts counts;
	GPtrArray *tasks;
};

static void row_clear(void *item)
{
	struct offset_row *row = item;

	g_free(row->code);
	g_ptr_array_unref(row->tasks);
}

static char *code_text(const struct location *location)
{
	GString *text = g_string_new(NULL);

	if (!location)
		return g_string_free(text, false);
	location_append_name_or_file(location, 0, text);
	if (location->line_count && location->lines->file && location->lines->line) {
		g_autofree char *file = g_path_get_basename(location->lines->file);

		g_string_append_printf(text, " %s:%u", file, location->lines->line);
	} else if (!location->line_count) {
		g_string_append_printf(text, " 0x%lx", location->address);
	}
	return g_string_free(text, false);
}

/* A new string: the count for many, else their names. */
static char *threads_text(GPtrArray *tasks)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < tasks->len && tasks->len <= MAX_THREADS_NAMED; i++) {
		const struct task *task = g_ptr_array_index(tasks, i);

		g_string_append_printf(text, "%s%s-%u", i ? ", " : "", task->comm, task->tid);
	}
	if (!text->len)
		g_string_printf(text, "%u threads", tasks->len);
	return g_string_free(text, false);
}

static GArray *rows_of(const struct contended_line *line)
{
	GArray *rows = g_array_new(false, false, sizeof(struct offset_row));
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_array_set_clear_func(rows, row_clear);
	for (guint i = 0; i < line->accesses->len; i++) {
		const struct line_access *access =
			&g_array_index(line->accesses, struct line_access, i);
		g_autofree char *code = code_text(access->location);
		g_autofree char *name =
			g_strdup_printf("%u %p %s", access->offset, access->object, code);
		guint number = GPOINTER_TO_UINT(g_hash_table_lookup(index, name));

		if (!number) {
			struct offset_row added = { access, g_steal_pointer(&code),
						    .tasks = g_ptr_array_new() };

			number = g_array_append_val(rows, added)->len;
			g_hash_table_insert(index, g_steal_pointer(&name),
					    GUINT_TO_POINTER(number));
		}

		struct offset_row *row = &g_array_index(rows, struct offset_row, number - 1);

		row->counts.samples += access->counts.samples;
		row->counts.hitm += access->counts.hitm;
		row->counts.reads += access->counts.reads;
		row->counts.writes += access->counts.writes;
		/* Accesses come in the order of their threads. */
		if (!row->tasks->len || row->tasks->pdata[row->tasks->len - 1] != access->task)
			g_ptr_array_add(row->tasks, (void *)access->task);
	}
	return rows;
}

static int compare_heat(const void *one_item, const void *other_item)
{
	const struct access_counts *one = &((const struct offset_row *)one_item)->counts;
	const struct access_counts *other = &((const struct offset_row *)other_item)->counts;

	if (one->hitm != other->hitm)
		return one->hitm < other->hitm ? 1 : -1;
	return (one->samples < other->samples) - (one->samples > other->samples);
}

static int compare_offsets(const void *one, const void *other)
{
	return (int)((const struct offset_row *)one)->first->offset -
	       (int)((const struct offset_row *)other)->first->offset;
}

static const char *data_of(const struct line_access *access)
{
	return access->object && access->object->name ? access->object->name : "";
}

/* The name of the one object that the line is in, or NULL. */
static const char *sole_data_of(const struct contended_line *line)
{
	const struct line_access *accesses = (void *)line->accesses->data;

	for (guint i = 1; i < line->accesses->len; i++)
		if (!g_str_equal(data_of(&accesses[i]), data_of(accesses)))
			return NULL;
	return *data_of(accesses) ? data_of(accesses) : NULL;
}

static void write_offsets(const struct contended_line *line, bool with_data, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	g_autoptr(GArray) rows = rows_of(line);
	guint left_out = rows->len - MIN(rows->len, MAX_ROWS);

	g_array_sort(rows, compare_heat);
	g_array_set_size(rows, rows->len - left_out);
	g_array_sort(rows, compare_offsets);
	text_table_column(table, "  Offset", COLUMN_NUMBER);
	text_table_column(table, "Field", COLUMN_NAME);
	text_table_column(table, "Data", COLUMN_NAME);
	text_table_column(table, line->is_estimate || line->by_peers ? "Contended" : "HITM",
			  COLUMN_NUMBER);
	text_table_column(table, "Reads", COLUMN_NUMBER);
	text_table_column(table, "Writes", COLUMN_NUMBER);
	text_table_column(table, "Threads", COLUMN_TEXT);
	text_table_column(table, "Code", COLUMN_NAME);
	for (guint i = 0; i < rows->len; i++) {
		const struct offset_row *row = &g_array_index(rows, struct offset_row, i);
		g_autofree char *threads = threads_text(row->tasks);

		text_table_printf(table, "0x%02x", row->first->offset);
		text_table_add(table, row->first->field ? row->first->field : "");
		text_table_add(table, with_data ? data_of(row->first) : "");
		text_table_add(table, line->counts.hitm ? COUNT_TEXT(row->counts.hitm) : "");
		text_table_count(table, row->counts.reads);
		text_table_count(table, row->counts.writes);
		text_table_add(table, threads);
		text_table_add(table, row->code);
	}
	text_table_print(table, stream);
	if (left_out)
		fprintf(stream, "  and %u colder rows\n", left_out);
}

static void write_line(const struct contended_line *line, double time, FILE *stream)
{
	const char *data = sole_data_of(line);

	fprintf(stream, "\nLine 0x%lx: %s (%s)\n  ", line->address, contended_line_verdict(line),
		line->reason);
	if (data)
		fprintf(stream, "In %s: ", data);
	if (line->counts.hitm)
		fprintf(stream, "%s %s, ", COUNT_TEXT(line->counts.hitm),
			line->is_estimate || line->by_peers ? "contended" : "HITM");
	fprintf(stream, "%s reads, %s writes, %u thread%s", COUNT_TEXT(line->counts.reads),
		COUNT_TEXT(line->counts.writes), line->thread_count,
		line->thread_count == 1 ? "" : "s");
	if (line->is_estimate && time)
		fprintf(stream, ", %.1f%% of the time", 100.0 * line->counts.weight / time);
	fputc('\n', stream);
	write_offsets(line, !data, stream);
}

static bool has_hitm(const struct profile *profile)
{
	for (guint i = 0; i < profile->samples->len; i++)
		if (profile_sample(profile, i)->key.level == LEVEL_HITM ||
		    profile_sample(profile, i)->key.level == LEVEL_REMOTE_HITM)
			return true;
	return false;
}

/* The weight of the timer's samples. */
static double estimated_time(const struct profile *profile)
{
	double time = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (source_is_estimate(event_or_default(profile, sample->key.event)->source))
			time += sample->values.weight;
	}
	return time;
}

static const char *headline(const struct profile *profile, const struct view *view,
			    const GPtrArray *lines)
{
	bool has_lines = lines->len;

	if (has_lines && ((struct contended_line *)lines->pdata[0])->by_peers)
		return "by the loads that another core served, where another thread wrote the line";
	if (has_hitm(profile))
		return has_lines ? "by HITM (accesses to a line that another core had modified)"
				 : "cannot tell, as the samples with HITM have no addresses";
	if (!profile->reports_hitm)
		return has_lines ? "cannot tell, as this source reports no HITM. "
				   "One thread wrote each of these, and another used it"
				 : "cannot tell, as this source reports no HITM";
	if (estimated_time(profile))
		return has_lines ? "by the samples during which another CPU wrote to the line"
				 : "none; no other CPU wrote to a line during its sample. Threads "
				   "contend only while they run at once";
	if (view->levels && !(view->levels & 1U << LEVEL_HITM))
		return "cannot tell, as --level leaves out HITM";
	for (guint i = 0; i < profile->samples->len; i++)
		if (profile_sample(profile, i)->key.op == OP_LOAD)
			return "none; no sample found its line modified in another core";
	return "cannot tell, as no load was sampled";
}

void contention_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(GPtrArray) lines = contention_find(profile);
	double time = estimated_time(profile);

	fprintf(stream, "\nContended lines: %s.\n", headline(profile, view, lines));
	for (guint i = 0; i < MIN(lines->len, MAX_LINES); i++)
		write_line(g_ptr_array_index(lines, i), time, stream);
	if (lines->len > MAX_LINES)
		fprintf(stream, "\nand %s more lines\n", COUNT_TEXT(lines->len - MAX_LINES));
}
