#include "count/count_rows.h"

#include <math.h>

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
	g_free(((struct count_row *)row)->cgroup);
	g_free(row);
}

struct count_rows *count_rows_create(const struct counters *counters)
{
	struct count_rows *counts = g_new0(struct count_rows, 1);

	counts->counters = counters;
	counts->rows = g_hash_table_new_full(hash_key, keys_equal, row_destroy, NULL);
	return counts;
}

void count_rows_destroy(struct count_rows *counts)
{
	g_hash_table_unref(counts->rows);
	g_clear_pointer(&counts->runs, g_ptr_array_unref);
	g_free(counts);
}

struct count_row *count_rows_get(struct count_rows *counts, const struct row_key *key)
{
	struct count_row *row = g_hash_table_lookup(counts->rows, key);

	if (row)
		return row;
	if (key->kind == ROW_TASKS && g_hash_table_size(counts->rows) >= COUNT_MAX_ROWS)
		return count_rows_get(counts, &(struct row_key){ .kind = ROW_OVERFLOW });
	row = g_malloc0(sizeof(*row) + counts->counters->events->len * sizeof(struct reading));
	row->key = *key;
	g_hash_table_add(counts->rows, row);
	return row;
}

void reading_add(struct reading *sum, const struct reading *more)
{
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}

struct count count_rows_value(const struct count_rows *counts, const struct count_row *row,
			      const struct counter *counter)
{
	struct count count = { .is_known = !counter->problem };
	struct reading total = {};

	if (counter->problem)
		return count;
	for (guint i = 0; i < counter->count; i++) {
		const struct event *event = counter_event(counts->counters, counter, i);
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
	count.value = MAX(count.value, 0) / (counts->runs ? counts->runs->len : 1);
	count.is_in_row = total.enabled_ns > 0;
	count.counted_share = total.running_ns < total.enabled_ns
				      ? (double)total.running_ns / total.enabled_ns
				      : 1;
	return count;
}

static void add_to_mean(int64_t *mean, int64_t value, guint count)
{
	*mean += (value - *mean) / count;
}

void count_rows_add_run(struct count_rows *counts, struct count_rows *run)
{
	GHashTableIter rows;
	struct count_row *row;

	if (!counts->runs)
		counts->runs = g_ptr_array_new_with_free_func((GDestroyNotify)count_rows_destroy);
	g_ptr_array_add(counts->runs, run);
	g_hash_table_iter_init(&rows, run->rows);
	while (g_hash_table_iter_next(&rows, (void **)&row, NULL)) {
		struct count_row *sum = count_rows_get(counts, &row->key);

		if (!sum->cgroup)
			sum->cgroup = g_strdup(row->cgroup);
		for (guint i = 0; i < counts->counters->events->len; i++)
			reading_add(&sum->readings[i], &row->readings[i]);
	}
	counts->end_ns = run->end_ns;
	counts->has_cpu_time = run->has_cpu_time;
	add_to_mean(&counts->duration_ns, run->duration_ns, counts->runs->len);
	add_to_mean(&counts->user_ns, run->user_ns, counts->runs->len);
	add_to_mean(&counts->system_ns, run->system_ns, counts->runs->len);
}

static double figure_of(const struct count_rows *counts, const struct count_row *like,
			const struct counter *counter)
{
	if (!like)
		return counts->duration_ns;

	const struct count_row *row = g_hash_table_lookup(counts->rows, &like->key);

	if (!row)
		return 0;

	struct count count = count_rows_value(counts, row, counter);

	return count.is_known ? (double)count.value : NAN;
}

double count_rows_spread(const struct count_rows *counts, const struct count_row *row,
			 const struct counter *counter)
{
	double mean = figure_of(counts, row, counter), squares = 0;

	if (!counts->runs || counts->runs->len < 2)
		return NAN;
	for (guint i = 0; i < counts->runs->len; i++)
		squares += pow(figure_of(counts->runs->pdata[i], row, counter) - mean, 2);
	return mean == 0 ? 0 : sqrt(squares / (counts->runs->len - 1)) / mean;
}
