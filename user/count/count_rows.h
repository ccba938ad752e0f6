/* The readings of one interval, by row and event, and the counts that they amount to. */
#pragma once

#include "count/counters.h"
#include "counter.h"

/* Beyond this many rows in one interval, further tasks share the row of ROW_OVERFLOW. */
#define COUNT_MAX_ROWS 200000

struct count_row {
	struct row_key key;
	struct task_names names;
	char *cgroup;
	struct reading readings[]; /* one for each of the counters' events */
};

struct count_rows {
	const struct counters *counters;
	GHashTable *rows; /* a set of struct count_row */
	int64_t end_ns;	  /* wall-clock time */
	int64_t duration_ns;
	bool has_cpu_time; /* of a command that has ended */
	int64_t user_ns;
	int64_t system_ns;
	/* NULL, or the struct count_rows of several runs. Values and times are then their means. */
	GPtrArray *runs;
};

struct count_rows *count_rows_create(const struct counters *counters);
void count_rows_destroy(struct count_rows *counts);
DEFINE_AUTOPTR(count_rows, count_rows_destroy)

/* Adds the row if it is new. */
struct count_row *count_rows_get(struct count_rows *counts, const struct row_key *key);
void reading_add(struct reading *sum, const struct reading *more);

struct count {
	bool is_known;	      /* false if it is unsupported, or was never given a counter */
	bool is_in_row;	      /* whether any of its events was enabled for this row */
	long double value;    /* scaled to the whole time, in the counter's unit */
	double counted_share; /* of the time that it was enabled */
};

struct count count_rows_value(const struct count_rows *counts, const struct count_row *row,
			      const struct counter *counter);

/* Takes over the run, and makes it one of counts->runs. */
void count_rows_add_run(struct count_rows *counts, struct count_rows *run);
/*
 * The standard deviation of the runs over their mean: of a count, or of the elapsed time if the row
 * is NULL. NAN with fewer than two runs, or if a run lacks the count.
 */
double count_rows_spread(const struct count_rows *counts, const struct count_row *row,
			 const struct counter *counter);
