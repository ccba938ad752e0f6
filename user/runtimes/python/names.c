/* From a code object's description to a function, a file and a line. */
#include "base/cursor.h"
#include "runtimes/python/python.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define NO_LINE_IN_3_10 (-128)

/* The forms of an entry in co_linetable, from 3.11. Those below the first stay on their line. */
enum entry_form {
	FORM_NEAR_LINE = 10, /* and the next two: 0, 1 or 2 lines on */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LOCATION,
};

static char *text_to_utf8(const struct python_text *text)
{
	if (text->width != 1 && text->width != 2 && text->width != 4)
		return NULL;

	struct cursor bytes = cursor_over(text->words, MIN(text->whole_bytes, PYTHON_TEXT_BYTES));
	GString *utf8 = g_string_new(text->whole_bytes > PYTHON_TEXT_BYTES ? "…" : "");

	while (bytes.left >= text->width) {
		gunichar character = cursor_number(&bytes, text->width);

		g_string_append_unichar(utf8, character && g_unichar_validate(character)
						      ? character
						      : REPLACEMENT_CHARACTER);
	}
	return g_string_free(utf8, false);
}

/* Pairs of bytes: the length of a stretch of code, and the change of line at its start. */
static int64_t line_in_3_10(struct cursor table, int64_t line, uint32_t index)
{
	for (uint64_t end = 0; table.left >= 2;) {
		end += cursor_u8(&table);

		int8_t change = (int8_t)cursor_u8(&table);

		line += change == NO_LINE_IN_3_10 ? 0 : change;
		if (2UL * index < end)
			return change == NO_LINE_IN_3_10 ? 0 : line;
	}
	return 0;
}

/* Six bits in each byte, lowest first. The very lowest is the sign. */
static int64_t read_change(struct cursor *table)
{
	uint64_t value = 0;
	uint8_t byte = 0x40;

	for (int shift = 0; byte & 0x40 && shift < 36; shift += 6) {
		byte = cursor_u8(table);
		value |= (uint64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only an entry's first byte has the top bit, with its form and how many instructions it covers. */
static int64_t line_from_3_11(struct cursor table, int64_t line, uint32_t index)
{
	for (uint64_t end = 0; table.left;) {
		uint8_t first = cursor_u8(&table), form = first >> 3 & 0xf;

		if (!(first & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_change(&table);
		else if (form >= FORM_NEAR_LINE && form != FORM_NO_LOCATION)
			line += form - FORM_NEAR_LINE;
		end += (first & 7) + 1;
		if (index < end)
			return form == FORM_NO_LOCATION || table.failed ? 0 : line;
	}
	return 0;
}

bool python_name(const struct code_message *message, size_t bytes, uint32_t position,
		 struct runtime_naming *naming)
{
	const struct python_code *code = (const void *)message;
	const size_t head_bytes = offsetof(struct python_code, lines);
	char *function = bytes < head_bytes ? NULL : text_to_utf8(&code->name);

	if (!function)
		return false;

	struct cursor table =
		cursor_over((const uint8_t *)message + head_bytes, bytes - head_bytes);
	int64_t number = code->first_line;

	if (position == RUNTIME_NO_POSITION)
		number = 0;
	else if (position && code->minor == 10)
		number = line_in_3_10(table, number, position - 1);
	else if (position)
		number = line_from_3_11(table, number, position - 1);
	runtime_add_line(naming, function, text_to_utf8(&code->file),
			 number > 0 && number <= INT32_MAX ? number : 0);
	return true;
}
