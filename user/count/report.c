#include "count/report.h"

#include <math.h>

#include "base/quantity.h"
#include "output/common/records.h"
#include "output/common/text_table.h"

/* Reading two clocks that are not quite in step is no multiplexing. */
#define FULL_SHARE 0.9995

struct writing {
	const struct count_rows *counts;
	const struct counters *counters;
	const GArray *metrics;
	const struct view *view;
	GPtrArray *rows; /* in order */
	FILE *stream;
};

static const struct metric *metric_at(const struct writing *writing, guint index)
{
	return &g_array_index(writing->metrics, struct metric, index);
}

static char *task_cell(const char *name, uint32_t id)
{
	return g_strdup_printf("%.15s-%u", id ? name : "idle", id);
}

/* NULL if the key does not apply to the row. */
static char *key_cell(const struct count_row *row, enum by_key key)
{
	if (key == BY_CPU)
		return row && row->key.cpu_plus_one
			       ? g_strdup_printf("%u", row->key.cpu_plus_one - 1)
			       : NULL;
	if (!row || row->key.kind == ROW_SOCKETS)
		return NULL;
	if (row->key.kind == ROW_OVERFLOW)
		return g_strdup("[other]");
	if (key == BY_CGROUP)
		return g_strdup(row->cgroup);
	return key == BY_PROCESS ? task_cell(row->names.process, row->key.pid)
				 : task_cell(row->names.thread, row->key.tid);
}

/* CPUs go by number; tasks by their first count, the largest first. */
static int compare_rows(const void *one_place, const void *other_place, void *context)
{
	const struct count_row *one = *(void *const *)one_place,
			       *other = *(void *const *)other_place;
	const struct writing *writing = context;
	const struct counter *counter = counter_at(writing->counters, 0);

	if (one->key.kind != other->key.kind)
		return (int)one->key.kind - (int)other->key.kind;
	if (writing->view->by.keys[0] == BY_CPU && one->key.cpu_plus_one != other->key.cpu_plus_one)
		return (int)one->key.cpu_plus_one - (int)other->key.cpu_plus_one;
	while (counter->problem)
		counter++;

	long double lead = count_rows_value(writing->counts, other, counter).value -
			   count_rows_value(writing->counts, one, counter).value;

	return lead ? (lead > 0) - (lead < 0) : memcmp(&one->key, &other->key, sizeof(one->key));
}

static bool has_fraction(const struct counters *counters, const struct counter *counter)
{
	return counter_event(counters, counter, 0)->scale != 1;
}

static void write_number(struct records *records, const char *name, const char *format,
			 long double value)
{
	g_autofree char *text = isnan(value) ? NULL : g_strdup_printf(format, value);

	records_number(records, name, text);
}

static void write_seconds(struct records *records, const char *name, int64_t time_ns, bool is_known)
{
	write_number(records, name, "%.6Lf", is_known ? (double)time_ns / NS_PER_SECOND : NAN);
}

/* JSON has these once, at its top. */
static void write_times(struct records *records, const struct count_rows *counts)
{
	write_seconds(records, "seconds", counts->duration_ns, true);
	write_seconds(records, "user_seconds", counts->user_ns, counts->has_cpu_time);
	write_seconds(records, "system_seconds", counts->system_ns, counts->has_cpu_time);
}

/* The row is NULL in the header, and for a counter that has a problem. */
static void write_record(const struct writing *writing, const struct count_row *row, guint index,
			 struct records *records)
{
	const struct counter *counter = counter_at(writing->counters, index);
	const struct metric *metric = metric_at(writing, index);
	struct count count =
		row ? count_rows_value(writing->counts, row, counter) : (struct count){};

	for (unsigned int i = 0; i < writing->view->by.count; i++) {
		enum by_key key = writing->view->by.keys[i];
		g_autofree char *cell = key_cell(row, key);

		(key == BY_CPU ? records_number : records_text)(records, by_key_names[key], cell);
	}
	records_text(records, "event", counter->name);
	write_number(records, "count", has_fraction(writing->counters, counter) ? "%.6Lf" : "%.0Lf",
		     count.is_known ? count.value : NAN);
	records_text(records, "unit", counter->unit);
	write_number(records, "counted_share", "%.4Lf", row ? count.counted_share : NAN);
	records_text(records, "scope", counter->scope);
	records_text(records, "metric", metric->name);
	write_number(records, "metric_value", "%.6Lg",
		     row ? metric_value(metric, writing->counts, row, counter) : NAN);
	records_text(records, "problem", counter->problem);
	if (writing->counts->runs) {
		records_count(records, "runs", writing->counts->runs->len);
		write_number(records, "spread", "%.6Lf",
			     row ? count_rows_spread(writing->counts, row, counter) : NAN);
		if (records->form < RECORDS_JSON)
			write_times(records, writing->counts);
	}
	records_end(records);
}

/* With keys, a counter that has a problem comes once, at the end, instead of in each row. */
static void write_records(const struct writing *writing, struct records *records)
{
	const struct counters *counters = writing->counters;
	bool has_keys = writing->view->by.count;

	for (guint i = 0; i < writing->rows->len; i++) {
		const struct count_row *row = writing->rows->pdata[i];

		for (guint j = 0; j < counters->list->len; j++) {
			const struct counter *counter = counter_at(counters, j);

			if (!has_keys || count_rows_value(writing->counts, row, counter).is_in_row)
				write_record(writing, counter->problem ? NULL : row, j, records);
		}
	}
	for (guint i = 0; has_keys && i < counters->list->len; i++)
		if (counter_at(counters, i)->problem)
			write_record(writing, NULL, i, records);
}

static char *end_time(const struct count_rows *counts)
{
	return g_strdup_printf("%ld.%03ld", counts->end_ns / NS_PER_SECOND,
			       counts->end_ns % NS_PER_SECOND / NS_PER_MS);
}

static void write_csv(const struct writing *writing)
{
	g_autofree char *time = end_time(writing->counts);
	struct records records = { writing->stream,
				   writing->view->continues ? RECORDS_CSV : RECORDS_CSV_HEADER,
				   writing->view->interval ? time : NULL };

	if (!writing->view->continues)
		write_record(writing, NULL, 0, &records);
	write_records(writing, &records);
}

static void write_json_times(const struct count_rows *counts, FILE *stream)
{
	double spread = count_rows_spread(counts, NULL, NULL);

	fprintf(stream, "\"seconds\":%.6f,", (double)counts->duration_ns / NS_PER_SECOND);
	if (!isnan(spread))
		fprintf(stream, "\"seconds_spread\":%.6f,", spread);
	if (counts->has_cpu_time)
		fprintf(stream, "\"user_seconds\":%.6f,\"system_seconds\":%.6f,",
			(double)counts->user_ns / NS_PER_SECOND,
			(double)counts->system_ns / NS_PER_SECOND);
}

static void write_json(const struct writing *writing)
{
	const GPtrArray *notes = writing->counters->notes;
	g_autofree char *time = end_time(writing->counts);
	struct records records = { writing->stream,
				   writing->view->interval ? RECORDS_JSON_LINE : RECORDS_JSON };
	json_object *texts = json_object_new_array();

	for (guint i = 0; i < notes->len; i++)
		json_object_array_add(texts, json_text(notes->pdata[i]));
	fprintf(writing->stream, "{\"time\":%s,", time);
	write_json_times(writing->counts, writing->stream);
	fputs("\"notes\":", writing->stream);
	json_print(texts, writing->stream);
	fputs(",\"counts\":[", writing->stream);
	write_records(writing, &records);
	fputs("]}\n", writing->stream);
}

/* People read clocks in milliseconds. */
static const char *shown_unit(const struct counter *counter)
{
	return !g_strcmp0(counter->unit, "ns") ? "ms" : counter->unit ?: "";
}

static void add_count(const struct writing *writing, struct text_table *table,
		      const struct count_row *row, const struct counter *counter)
{
	struct count count = count_rows_value(writing->counts, row, counter);
	const char *mark = count.counted_share < FULL_SHARE ? "~" : "";
	bool is_time = !g_strcmp0(counter->unit, "ns");
	uint64_t hundredths = roundl(count.value * 100 / (is_time ? NS_PER_MS : 1));

	if (!count.is_known)
		text_table_add(table, counter->problem ? "not supported" : "not counted");
	else if (writing->view->by.count && !count.is_in_row)
		text_table_add(table, "");
	else if (is_time || has_fraction(writing->counters, counter))
		text_table_printf(table, "%s%s.%02lu", mark, COUNT_TEXT(hundredths / 100),
				  hundredths % 100);
	else
		text_table_printf(table, "%s%s", mark, COUNT_TEXT(roundl(count.value)));
}

static void add_spread(const struct writing *writing, struct text_table *table,
		       const struct count_row *row, const struct counter *counter)
{
	double spread = count_rows_spread(writing->counts, row, counter);

	if (isnan(spread))
		text_table_add(table, "");
	else
		text_table_printf(table, "± %.1f%%", 100 * spread);
}

/* True if there is a value. */
static bool add_metric(const struct writing *writing, struct text_table *table,
		       const struct count_row *row, guint index)
{
	const struct metric *metric = metric_at(writing, index);
	double value =
		metric_value(metric, writing->counts, row, counter_at(writing->counters, index));

	if (isnan(value))
		text_table_add(table, "");
	else if (metric->is_share)
		text_table_share(table, value, 1);
	else
		text_table_printf(table, "%.2f", value);
	return !isnan(value);
}

/* NULL if the counters differ in it. */
static const char *common_scope(const struct counters *counters)
{
	const char *scope = NULL;

	for (guint i = 0; i < counters->list->len; i++) {
		const struct counter *counter = counter_at(counters, i);

		if (!counter->problem && scope && !g_str_equal(scope, counter->scope))
			return NULL;
		if (!counter->problem)
			scope = counter->scope;
	}
	return scope;
}

static void fill_totals(const struct writing *writing, struct text_table *table)
{
	const struct count_row *row = writing->rows->pdata[0];
	bool scopes_differ = !common_scope(writing->counters);

	text_table_column(table, "Event", COLUMN_TEXT);
	text_table_column(table, "Count", COLUMN_NUMBER);
	text_table_column(table, "Unit", COLUMN_TEXT);
	text_table_column(table, "Spread", COLUMN_NUMBER);
	text_table_column(table, "Counted", COLUMN_NUMBER);
	text_table_column(table, "Derived", COLUMN_NUMBER);
	text_table_column(table, "", COLUMN_TEXT);
	text_table_column(table, "Scope", COLUMN_TEXT);
	for (guint i = 0; i < writing->counters->list->len; i++) {
		const struct counter *counter = counter_at(writing->counters, i);
		double share = count_rows_value(writing->counts, row, counter).counted_share;

		text_table_add(table, counter->name);
		add_count(writing, table, row, counter);
		text_table_add(table, shown_unit(counter));
		add_spread(writing, table, row, counter);
		text_table_share(table, share, !counter->problem && share < FULL_SHARE);

		bool derived = add_metric(writing, table, row, i);

		text_table_add(table, derived ? metric_at(writing, i)->name : "");
		text_table_add(table, scopes_differ && !counter->problem ? counter->scope : "");
	}
}

static void add_split_columns(const struct writing *writing, struct text_table *table)
{
	for (unsigned int i = 0; i < writing->view->by.count; i++) {
		enum by_key key = writing->view->by.keys[i];
		g_autofree char *title = g_strdup(key == BY_CPU ? "CPU" : by_key_names[key]);

		*title = g_ascii_toupper(*title);
		text_table_column(table, title, key == BY_CPU ? COLUMN_NUMBER : COLUMN_NAME);
	}
	for (guint i = 0; i < writing->counters->list->len; i++) {
		const struct counter *counter = counter_at(writing->counters, i);
		g_autofree char *name = text_printable(counter->name);
		g_autofree char *title = g_strdup_printf(counter->unit ? "%s (%s)" : "%s%s", name,
							 shown_unit(counter));

		if (counter->problem)
			continue;
		text_table_column(table, title, COLUMN_NUMBER);
		text_table_column(table, "Spread", COLUMN_NUMBER);
		text_table_column(table, metric_at(writing, i)->name ?: "", COLUMN_NUMBER);
	}
}

static void fill_split(const struct writing *writing, struct text_table *table)
{
	add_split_columns(writing, table);
	for (guint i = 0; i < writing->rows->len; i++) {
		const struct count_row *row = writing->rows->pdata[i];

		for (unsigned int j = 0; j < writing->view->by.count; j++) {
			g_autofree char *cell = key_cell(row, writing->view->by.keys[j]);

			text_table_add(table, cell ?: "");
		}
		for (guint j = 0; j < writing->counters->list->len; j++) {
			const struct counter *counter = counter_at(writing->counters, j);

			if (counter->problem)
				continue;
			add_count(writing, table, row, counter);
			add_spread(writing, table, row, counter);
			if (count_rows_value(writing->counts, row, counter).is_in_row)
				add_metric(writing, table, row, j);
			else
				text_table_add(table, "");
		}
	}
}

static void print_line(FILE *stream, const char *first, const char *between, const char *second)
{
	g_autofree char *line = g_strconcat(first, between, second, NULL);
	g_autofree char *printable = text_printable(line);

	fprintf(stream, "%s\n", printable);
}

static char *describe_time(const struct count_rows *counts, bool is_interval)
{
	g_autoptr(GDateTime) end = g_date_time_new_from_unix_local(counts->end_ns / NS_PER_SECOND);
	g_autofree char *clock = g_date_time_format(end, " to %T");
	double spread = count_rows_spread(counts, NULL, NULL);
	GString *text = g_string_new(NULL);

	if (!isnan(spread))
		g_string_printf(text, "mean of %u runs · ", counts->runs->len);
	g_string_append_printf(text, "%.3f s%s", (double)counts->duration_ns / NS_PER_SECOND,
			       is_interval ? clock : "");
	if (!isnan(spread))
		g_string_append_printf(text, " ± %.1f%%", 100 * spread);
	if (counts->has_cpu_time)
		g_string_append_printf(text, " · %.3f s user, %.3f s system",
				       (double)counts->user_ns / NS_PER_SECOND,
				       (double)counts->system_ns / NS_PER_SECOND);
	return g_string_free(text, false);
}

static void write_heading(const struct writing *writing)
{
	const struct counters *counters = writing->counters;
	const char *scope = common_scope(counters);
	g_autofree char *time = describe_time(writing->counts, writing->view->interval);

	if (writing->view->continues)
		fputc('\n', writing->stream);
	print_line(writing->stream, scope ?: "", scope ? " · " : "", time);
	for (guint i = 0; !scope && writing->view->by.count && i < counters->list->len; i++)
		if (!counter_at(counters, i)->problem)
			print_line(writing->stream, counter_at(counters, i)->name, ": ",
				   counter_at(counters, i)->scope);
	fputc('\n', writing->stream);
}

static void write_table(const struct writing *writing, const struct count_report *report)
{
	g_autoptr(text_table) table = text_table_create();

	write_heading(writing);
	(writing->view->by.count ? fill_split : fill_totals)(writing, table);
	if (writing->rows->len)
		text_table_print(table, writing->stream);
	else
		fputs("Nothing of the target ran.\n", writing->stream);
	if (count_report_is_multiplexed(report))
		fputs("\n~ Multiplexed: an estimate, scaled up from the time that it was "
		      "counted.\n",
		      writing->stream);
}

bool count_report_is_multiplexed(const struct count_report *report)
{
	const struct counters *counters = report->counts->counters;
	GHashTableIter rows;
	void *row;

	g_hash_table_iter_init(&rows, report->counts->rows);
	while (g_hash_table_iter_next(&rows, &row, NULL))
		for (guint i = 0; i < counters->list->len; i++) {
			struct count count =
				count_rows_value(report->counts, row, counter_at(counters, i));

			if (count.is_in_row && count.counted_share < FULL_SHARE)
				return true;
		}
	return false;
}

bool count_report_write(const char *format, const struct view *view, FILE *stream,
			const void *context, GError **error)
{
	const struct count_report *report = context;
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct writing writing = {
		report->counts, report->counts->counters, report->metrics, view, rows, stream
	};
	GHashTableIter iterator;
	void *row;

	g_hash_table_iter_init(&iterator, report->counts->rows);
	while (g_hash_table_iter_next(&iterator, &row, NULL))
		g_ptr_array_add(rows, row);
	g_ptr_array_sort_with_data(rows, compare_rows, &writing);
	if (g_str_equal(format, "csv"))
		write_csv(&writing);
	else if (g_str_equal(format, "json"))
		write_json(&writing);
	else
		write_table(&writing, report);
	return true;
}
