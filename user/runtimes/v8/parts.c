#include "runtimes/v8/parts.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define IS_HIGH_SURROGATE(unit) ((unit) >> 10 == 0x36)
#define IS_LOW_SURROGATE(unit) ((unit) >> 10 == 0x37)

bool v8_open_parts(const struct code_message *code, size_t bytes, struct cursor *parts)
{
	*parts = cursor_over(code, bytes);
	return cursor_take(parts, sizeof(struct v8_description));
}

struct part v8_next_part(struct cursor *parts)
{
	const struct v8_part *head = cursor_take(parts, sizeof(*head));

	if (!head)
		return (struct part){};

	struct part part = { *head, cursor_split(parts, head->bytes) };

	cursor_take(parts, -head->bytes % 8);
	return parts->failed || head->width > 2 ? (struct part){} : part;
}

GArray *v8_all_parts(struct cursor parts)
{
	GArray *all = g_array_new(false, false, sizeof(struct part));

	while (parts.left) {
		struct part part = v8_next_part(&parts);

		g_array_append_val(all, part);
	}
	return all;
}

char *v8_part_text(struct part part)
{
	uint32_t width = part.head.width;

	if (!width)
		return NULL;

	GString *utf8 = g_string_new(part.head.is_cut ? "…" : "");

	while (part.data.left >= width) {
		gunichar character = cursor_number(&part.data, width);
		struct cursor ahead = part.data;
		gunichar next = cursor_number(&ahead, width);

		if (IS_HIGH_SURROGATE(character) && IS_LOW_SURROGATE(next)) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff));
			part.data = ahead;
		}
		g_string_append_unichar(utf8, character && g_unichar_validate(character)
						      ? character
						      : REPLACEMENT_CHARACTER);
	}
	return g_string_free(utf8, false);
}
