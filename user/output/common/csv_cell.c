#include "output/common/csv_cell.h"

#include <glib.h>

#include "base/text.h"

void csv_cell_write(const char *text, FILE *stream)
{
	g_autofree char *cell = text_printable(text ? text : "");
	char first = cell[strspn(cell, " ")];
	/* Where the comma is the decimal mark, spreadsheets split at semicolons. */
	bool quoted = strpbrk(cell, ",;\"");

	if (quoted)
		fputc('"', stream);
	if (first && strchr("=+-@", first))
		fputc('\'', stream);
	for (const char *at = cell; *at; at++) {
		if (*at == '"')
			fputc('"', stream);
		fputc(*at, stream);
	}
	if (quoted)
		fputc('"', stream);
}
