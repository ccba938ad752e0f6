#include "base/text.h"

#include <glib.h>
#include <inttypes.h>

#define REPLACEMENT_CHARACTER 0xfffd

static bool is_printable(gunichar character)
{
	bool moves_text = (character >= 0x2028 && character <= 0x202e) ||
			  (character >= 0x2066 && character <= 0x2069);
	bool outside_xml = character == 0xfffe || character == 0xffff;

	return !g_unichar_iscntrl(character) && !moves_text && !outside_xml;
}

bool text_is_printable(const char *text)
{
	while (g_ascii_isprint(*text))
		text++;
	if (!g_utf8_validate(text, -1, NULL))
		return false;
	for (; *text; text = g_utf8_next_char(text))
		if (!is_printable(g_utf8_get_char(text)))
			return false;
	return true;
}

char *text_printable(const char *text)
{
	if (text_is_printable(text))
		return g_strdup(text);

	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *result = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		g_string_append_unichar(result, is_printable(character) ? character
									: REPLACEMENT_CHARACTER);
	}
	return g_string_free(result, false);
}

size_t text_mark_length(const char *text)
{
	return g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}

int text_compare(const void *one, const void *other, void *unused)
{
	return strcmp(one, other);
}

struct number_text text_of_count(uint64_t count)
{
	struct number_text result = { "" };
	char digits[24];
	int length = g_snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *out = result.text;

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

struct number_text text_of_time(uint64_t ns)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	struct number_text result;
	double amount = ns;
	size_t unit = 0;

	for (; amount >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		amount /= 1000;

	int decimals = unit ? (amount < 9.995) + (amount < 99.95) : 0;

	if (amount >= 999.5)
		g_snprintf(result.text, sizeof(result.text), "%s s",
			   COUNT_TEXT((ns / 500000000 + 1) / 2));
	else
		g_snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, amount,
			   units[unit]);
	return result;
}
