/* The counts of one interval, as a table, CSV or JSON. */
#pragma once

#include "count/metrics.h"
#include "output/common/writer.h"

struct count_report {
	const struct count_rows *counts;
	const GArray *metrics; /* from metrics_find */
};

/* For outputs_write_records. The context is a struct count_report. */
bool count_report_write(const char *format, const struct view *view, FILE *stream,
			const void *context, GError **error);
/* Whether some count is scaled up, or missing, because events took turns on the counters. */
bool count_report_is_multiplexed(const struct count_report *report);
