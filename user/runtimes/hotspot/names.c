/* From the description of a method, a stub or inlined scopes to functions, files and lines. */
#include "base/cursor.h"
#include "runtimes/hotspot/hotspot.h"

#define HEAD_BYTES offsetof(struct hotspot_code, words)
/* In a table of lines: two numbers follow, as the changes do not fit into one byte. */
#define LONG_CHANGES 0xff

/* False if the message is too short for them. */
static bool split_parts(const struct hotspot_code *code, size_t bytes,
			struct cursor parts[HOTSPOT_PARTS])
{
	size_t at = HEAD_BYTES;

	for (int part = 0; part < HOTSPOT_PARTS; part++) {
		if (at + code->bytes[part] > bytes)
			return false;
		parts[part] = cursor_over((const uint8_t *)code + at, code->bytes[part]);
		at += (code->bytes[part] + 7UL) / 8 * 8;
	}
	return true;
}

/* Java has each half of a surrogate pair in three bytes of its own. */
static char *to_utf8(struct cursor text)
{
	g_autoptr(GString) joined = g_string_new(NULL);

	while (text.left) {
		const uint8_t *at = text.at;

		if (text.left >= 6 && at[0] == 0xed && at[1] >> 4 == 0xa && at[3] == 0xed &&
		    at[4] >> 4 == 0xb) {
			g_string_append_unichar(
				joined, 0x10000 + ((at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 |
						   (at[4] & 0xf) << 6 | (at[5] & 0x3f)));
			cursor_number(&text, 6);
		} else {
			g_string_append_c(joined, (char)cursor_u8(&text));
		}
	}
	return g_utf8_make_valid(joined->str, -1);
}

static int32_t read_change(struct cursor *table, uint32_t version)
{
	struct cursor ahead = *table;
	uint64_t number = hotspot_number(cursor_number(&ahead, MIN(ahead.left, 5)), version);

	cursor_number(table, number >> 32);
	return (int32_t)((uint32_t)number >> 1 ^ -(number & 1));
}

/* The entries are in no order. The nearest one at or before the bytecode counts. */
static uint32_t line_at(struct cursor table, uint32_t version, uint32_t position)
{
	int64_t index = 0, line = 0, best_index = -1, best_line = 0;

	for (uint8_t first; (first = cursor_u8(&table));) {
		index += first == LONG_CHANGES ? read_change(&table, version) : first >> 3;
		line += first == LONG_CHANGES ? read_change(&table, version) : first & 7;
		if (index <= position && index >= best_index && !table.failed) {
			best_index = index;
			best_line = line;
		}
	}
	/* A table that was cut short may lack the nearest. */
	return (table.failed && index <= position) || best_line > UINT16_MAX ? 0
									     : MAX(best_line, 0);
}

/* The name of a hidden class, such as a lambda's, ends in its address. That differs in each run. */
static void drop_address(char *class)
{
	char *address = g_strrstr(class, "+0x");

	if (address && !address[3 + strspn(address + 3, "0123456789abcdef")])
		*address = '\0';
}

static bool name_method(const struct hotspot_code *code, size_t bytes, uint32_t position,
			struct runtime_naming *naming)
{
	struct cursor parts[HOTSPOT_PARTS];

	if (bytes < HEAD_BYTES || code->head.runtime != RUNTIME_HOTSPOT ||
	    code->kind != HOTSPOT_CODE_METHOD || !split_parts(code, bytes, parts))
		return false;

	g_autofree char *class = to_utf8(parts[HOTSPOT_PART_CLASS]);
	g_autofree char *name = to_utf8(parts[HOTSPOT_PART_NAME]);
	g_autofree char *file = to_utf8(parts[HOTSPOT_PART_FILE]);
	const char *slash = strrchr(class, '/');
	/* As javac wants it: in the folder of its package. */
	char *path =
		*file ? g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file)
		      : NULL;

	drop_address(class);
	runtime_add_line(naming, g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL), path,
			 position == RUNTIME_NO_POSITION
				 ? 0
				 : line_at(parts[HOTSPOT_PART_LINES], code->version, position));
	return true;
}

static bool name_scopes(const struct hotspot_code *code, size_t bytes,
			struct runtime_naming *naming)
{
	size_t count = MIN((bytes - HEAD_BYTES) / sizeof(*code->words), HOTSPOT_MOST_SCOPES);

	for (size_t i = 0; i < count; i++) {
		uint64_t frame = code->words[i];
		const void *method = naming->find(naming, FRAME_CODE_ID(frame), &bytes);

		if (!method || !name_method(method, bytes, FRAME_POSITION(frame), naming))
			runtime_add_line(naming, g_strdup("[unknown]"), NULL, 0);
	}
	return count > 0;
}

static char *stub_name(const struct hotspot_code *code, size_t bytes)
{
	struct cursor parts[HOTSPOT_PARTS];

	if (code->kind == HOTSPOT_CODE_CALL_STUB)
		return g_strdup("call_stub");
	if (code->kind == HOTSPOT_CODE_FROZEN)
		return g_strdup("[frames in the heap]");
	if (!split_parts(code, bytes, parts) || !parts[HOTSPOT_PART_NAME].left)
		return g_strdup("[stub]");
	return to_utf8(parts[HOTSPOT_PART_NAME]);
}

bool hotspot_name(const struct code_message *message, size_t bytes, uint32_t position,
		  struct runtime_naming *naming)
{
	const struct hotspot_code *code = (const void *)message;

	if (bytes < HEAD_BYTES)
		return false;
	if (code->kind == HOTSPOT_CODE_METHOD)
		return name_method(code, bytes, position, naming);
	if (code->kind == HOTSPOT_CODE_SCOPES)
		return name_scopes(code, bytes, naming);
	runtime_add_line(naming, stub_name(code, bytes), NULL, 0);
	return true;
}
