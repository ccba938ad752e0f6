#include "output/diff/diff.h"

const char *const diff_formats[] = { "table", "csv", "json", "svg", "html", NULL };

bool diff_write(const char *format, const struct view *view, FILE *stream, const void *diff,
		GError **error)
{
	if (strcmp(format, "table") == 0)
		diff_table_write(diff, stream);
	else if (strcmp(format, "csv") == 0)
		diff_csv_write(diff, stream);
	else if (strcmp(format, "json") == 0)
		diff_json_write(diff, stream);
	else if (strcmp(format, "svg") == 0)
		diff_svg_write(diff, true, stream);
	else
		diff_page_write(diff, stream);
	return true;
}
