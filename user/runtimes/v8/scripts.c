#include "runtimes/v8/scripts.h"

#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029
#define NOT_COUNTED UINT32_MAX

/* The description of form V8_LINE_ENDS. Its `base` counts those of earlier pieces, once asked. */
struct line_ends {
	struct code_message head;
	uint32_t form, base;
	uint16_t indices[];
};

GBytes *v8_keep_line_ends(const struct code_message *code, struct part text)
{
	uint32_t width = text.head.width;

	if (!width)
		return NULL;

	struct line_ends head = { *code, V8_LINE_ENDS, NOT_COUNTED };
	GByteArray *ends = g_byte_array_append(g_byte_array_new(), (uint8_t *)&head, sizeof(head));
	size_t count = text.data.left / width;

	for (size_t i = 0; i < MIN(count, V8_PIECE_BYTES / width); i++) {
		const uint8_t *at = text.data.at + i * width;
		uint32_t unit = width == 1 ? *at : at[0] | at[1] << 8;

		if (unit == '\r' && i + 1 < count && at[width] == '\n' && (width == 1 || !at[3]))
			continue;
		if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
		    unit == PARAGRAPH_SEPARATOR)
			g_byte_array_append(ends, (uint8_t *)&(uint16_t){ i }, sizeof(uint16_t));
	}
	return g_byte_array_free_to_bytes(ends);
}

static void *find(struct runtime_naming *naming, uint64_t id, enum v8_form form, size_t *bytes)
{
	struct v8_description *found = (void *)naming->find(naming, id, bytes);

	return found && *bytes >= sizeof(*found) && found->form == form ? found : NULL;
}

static struct cursor parts_of_script(struct runtime_naming *naming, uint64_t script)
{
	size_t bytes;
	const struct code_message *found = find(naming, script, V8_SCRIPT, &bytes);
	struct cursor parts = {};

	if (found)
		v8_open_parts(found, bytes, &parts);
	return parts;
}

char *v8_script_file(struct runtime_naming *naming, uint64_t script)
{
	struct cursor parts = parts_of_script(naming, script);
	g_autofree char *name = v8_part_text(v8_next_part(&parts));

	if (!name || !*name)
		return NULL;

	/* An ES module has a URL for a name. */
	g_autofree char *path = g_filename_from_uri(name, NULL, NULL);

	return g_utf8_make_valid(path ?: name, -1);
}

static struct line_ends *find_piece(struct runtime_naming *naming, uint64_t script, uint64_t index,
				    size_t *count)
{
	size_t bytes;
	struct line_ends *piece = find(naming, V8_PIECE_ID(script, index), V8_LINE_ENDS, &bytes);

	*count = piece ? (bytes - sizeof(*piece)) / sizeof(*piece->indices) : 0;
	return piece;
}

/* Gives the pieces up to this one their `base`, and returns it; or NULL if one is missing. */
static struct line_ends *count_up_to(struct runtime_naming *naming, uint64_t script, uint64_t last,
				     size_t *count)
{
	uint64_t index = last;
	struct line_ends *piece;

	while ((piece = find_piece(naming, script, index, count)) && piece->base == NOT_COUNTED &&
	       index)
		index--;
	if (piece && !index)
		piece->base = 0;
	while (piece && index < last) {
		uint32_t base = piece->base + *count;

		piece = find_piece(naming, script, ++index, count);
		piece->base = base;
	}
	return piece;
}

uint32_t v8_script_line(struct runtime_naming *naming, uint64_t script, int64_t index)
{
	struct cursor parts = parts_of_script(naming, script);
	int64_t line = v8_next_part(&parts).head.start + 1L;
	uint32_t width = v8_next_part(&parts).head.width;

	if (!width || index < 0)
		return 0;

	size_t count, low = 0;
	int64_t piece_length = V8_PIECE_BYTES / width;
	struct line_ends *piece = count_up_to(naming, script, index / piece_length, &count);

	if (!piece)
		return 0;
	while (low < count) {
		size_t middle = (low + count) / 2;

		if (piece->indices[middle] < index % piece_length)
			low = middle + 1;
		else
			count = middle;
	}
	line += (int64_t)(piece->base + low);
	return line > 0 && line <= INT32_MAX ? line : 0;
}
