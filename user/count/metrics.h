/* Figures that follow from two counts: instructions per cycle, miss rates, bandwidth. */
#pragma once

#include "count/count_rows.h"

/* What is derived from one counter. There is none if the name is NULL. */
struct metric {
	char *name;
	const struct counter *whole; /* NULL to divide by the elapsed time */
	bool whole_lacks_part;	     /* it counts hits, and the misses must be added */
	bool is_share;
};

/* One struct metric for each counter. Only counters of the same scope are set against each other.
 */
GArray *metrics_find(const struct counters *counters);
/* NAN if a count is missing, or the divisor is 0. */
double metric_value(const struct metric *metric, const struct count_rows *counts,
		    const struct count_row *row, const struct counter *counter);
