#include "count/sheet.h"

static guint hash_key(const void *data)
{
	const struct row_key *key = data;

	return ((key->cgroup_id * 31 + key->pid) * 8191 + key->tid) * 8191 + key->cpu_plus_one;
}

static gboolean keys_equal(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct row_key)) == 0;
}

static void row_destroy(void *row)
{
	g_free(((struct sheet_row *)row)->cgroup);
	g_free(row);
}

struct sheet *sheet_create(const struct counters *counters)
{
	struct sheet *sheet = g_new0(struct sheet, 1);

	sheet->counters = counters;
	sheet->rows = g_hash_table_new_full(hash_key, keys_equal, row_destroy, NULL);
	return sheet;
}

void sheet_destroy(struct sheet *sheet)
{
	g_hash_table_unref(sheet->rows);
	g_free(sheet);
}

struct sheet_row *sheet_row(struct sheet *sheet, const struct row_key *key)
{
	struct sheet_row *row = g_hash_table_lookup(sheet->rows, key);

	if (row)
		return row;
	if (key->kind == ROW_TASKS && g_hash_table_size(sheet->rows) >= SHEET_MAX_ROWS)
		return sheet_row(sheet, &(struct row_key){ .kind = ROW_OVERFLOW });
	row = g_malloc0(sizeof(*row) + sheet->counters->events->len * sizeof(struct reading));
	row->key = *key;
	g_hash_table_add(sheet->rows, row);
	return row;
}

void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}

struct count sheet_count(const struct sheet *sheet, const struct sheet_row *row,
			 const struct counter *counter)
{
	struct count count = { .is_known = !counter->problem };
	struct reading total = {};

	if (counter->problem)
		return count;
	for (guint i = 0; i < counter->count; i++) {
		const struct event *event = counter_event(sheet->counters, counter, i);
		const struct reading *reading = &row->readings[counter->first + i];
		long double value = (long double)reading->count * event->scale;

		reading_add(&total, reading);
		if (reading->enabled_ns && !reading->running_ns)
			count.is_known = false;
		else if (reading->running_ns < reading->enabled_ns)
			value *= (long double)reading->enabled_ns / reading->running_ns;
		count.value += event->subtracted ? -value : value;
	}
	/* The parts of a difference may have been counted at different times. */
	count.value = MAX(count.value, 0);
	count.is_in_row = total.enabled_ns > 0;
	count.counted_share = total.running_ns < total.enabled_ns
				      ? (double)total.running_ns / total.enabled_ns
				      : 1;
	return count;
}
