/* The readings of one interval, by row and event, and the counts that they amount to. */
#pragma once

#include "count/counters.h"
#include "counter.h"

/* Beyond this many rows in one interval, further tasks share the row of ROW_OVERFLOW. */
#define SHEET_MAX_ROWS 200000

struct sheet_row {
	struct row_key key;
	struct task_names names;
	char *cgroup;
	struct reading readings[]; /* one for each of the counters' events */
};

struct sheet {
	const struct counters *counters;
	GHashTable *rows; /* a set of struct sheet_row */
	int64_t end_ns;	  /* wall-clock time */
	int64_t duration_ns;
};

struct sheet *sheet_create(const struct counters *counters);
void sheet_destroy(struct sheet *sheet);
DEFINE_AUTOPTR(sheet, sheet_destroy)

/* Adds the row if it is new. */
struct sheet_row *sheet_row(struct sheet *sheet, const struct row_key *key);
void reading_add(struct reading *sum, const struct reading *more);

struct count {
	bool is_known;	      /* false if it is unsupported, or was never given a counter */
	bool is_in_row;	      /* whether any of its events was enabled for this row */
	long double value;    /* scaled to the whole time, in the counter's unit */
	double counted_share; /* of the time that it was enabled */
};

struct count sheet_count(const struct sheet *sheet, const struct sheet_row *row,
			 const struct counter *counter);
