/* A text file, line by line, as any system or editor saves it. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* The line has no byte order mark and no blanks at its end, and may be changed. The first is 1. */
typedef bool line_reader(char *line, uint64_t number, void *context, GError **error);

/* Lines end in LF, CRLF or CR. An error names its line. */
bool lines_read(FILE *stream, line_reader *take, void *context, GError **error);
