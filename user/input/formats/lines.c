#include "input/formats/lines.h"

#include <inttypes.h>

#include "base/text.h"
#include "input/formats/limits.h"

#define CHUNK_BYTES (256 * KIB)

struct lines {
	line_reader *take;
	void *context;
	uint64_t number;
};

/* Reads the complete lines in the buffer, and removes them. */
static bool take_complete(struct lines *lines, GString *buffer, char line_end, GError **error)
{
	char *line = buffer->str, *limit = line + buffer->len;

	for (char *end; (end = memchr(line, line_end, limit - line)); line = end + 1) {
		*end = 0;
		if (line + strlen(line) != end)
			return error_failed(error, "it holds a NUL byte, so this is not text");
		if (!lines->take(g_strchomp(line + text_mark_length(line)), lines->number,
				 lines->context, error))
			return false;
		lines->number++;
	}
	g_string_erase(buffer, 0, line - buffer->str);
	return buffer->len <= INPUT_MOST_RECORD_BYTES ||
	       error_failed(error, "it is longer than %lu MiB, which is the limit",
			    INPUT_MOST_RECORD_BYTES / MIB);
}

bool lines_read(FILE *stream, line_reader *take, void *context, GError **error)
{
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct lines lines = { take, context, 1 };
	char line_end = 0;

	while (!feof(stream)) {
		size_t kept = buffer->len;

		g_string_set_size(buffer, kept + CHUNK_BYTES);
		g_string_truncate(buffer, kept + fread(buffer->str + kept, 1, CHUNK_BYTES, stream));
		if (ferror(stream))
			return error_errno(error, "cannot read it");
		if (!line_end)
			line_end = !strchr(buffer->str, '\n') && strchr(buffer->str, '\r') ? '\r'
											   : '\n';
		if (feof(stream))
			g_string_append_c(buffer, line_end);
		if (!take_complete(&lines, buffer, line_end, error)) {
			g_prefix_error(error, "line %" PRIu64 ": ", lines.number);
			return false;
		}
	}
	return true;
}
