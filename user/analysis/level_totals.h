/* The figures of a per-level table. */
#pragma once

#include "analysis/rows.h"

#define ANY_ACCESS OP_COUNT /* as an op: all but OP_NONE */

struct level_totals {
	struct row_part levels[LEVEL_COUNT];
	struct row_part all;
};

/* The sums of the row's parts of this series and op. The row may be NULL. */
void level_totals_of_row(struct level_totals *totals, const struct row *row, uint8_t series,
			 enum op op);

/*
 * Of the weight of the loads with a known level that reached this one, the share (0 to 1) that was
 * served beyond it. False if it is not L1 to L4, or if no load is known to have reached it.
 */
bool level_missed_share(const struct level_totals *loads, enum level level, double *share);

bool level_is_remote(enum level level);

/* For a rank below LEVEL_COUNT, the levels in the order of tables: `unknown` comes last. */
static inline enum level level_by_rank(int rank)
{
	return (rank + 1) % LEVEL_COUNT;
}
