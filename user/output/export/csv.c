#include "analysis/summary.h"
#include "output/common/records.h"
#include "output/export/writers.h"

bool csv_write(const struct profile *profile, const struct view *view, FILE *stream, GError **error)
{
	struct number_text time = summary_end_time(profile);
	struct records records = {
		.stream = stream,
		.form = view->continues ? RECORDS_CSV : RECORDS_CSV_HEADER,
		.time = view->interval ? time.text : NULL,
	};

	records_write_rows(&records, profile, view);
	return true;
}
