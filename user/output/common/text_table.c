#include "output/common/text_table.h"

#include <math.h>

#define NO_ARGUMENTS "…"
/* Of one name; each takes a pass over it. */
#define MOST_SHORTENED_LISTS 32
#define GAP 2
#define BAR_WIDTH 10

struct column {
	char *title;
	enum column_kind kind;
	size_t width; /* of its widest cell */
};

struct text_table {
	GArray *columns;
	GPtrArray *cells;
};

static size_t character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

/* Whether the '<' or '>' is part of "operator<<", "operator<=>", "->" or the like. */
static bool is_operator(const char *name, const char *at)
{
	const char *start = at;

	while (start > name && at - start < 2 && strchr("<=>", start[-1]) &&
	       (*at != '<' || start[-1] == '<'))
		start--;
	return (*at == '>' && at > name && at[-1] == '-') ||
	       (start - name >= 8 && strncmp(start - 8, "operator", 8) == 0);
}

/*
 * The length of the longest outermost list of arguments, which starts at `*longest`. Brackets that
 * follow no name, as in Rust's "<Vec<T> as Drop>::drop", hold the name itself, and are looked into.
 */
static size_t find_longest_arguments(const char *name, const char **longest)
{
	const char *start = NULL;
	size_t depth = 0, length = 0;

	for (const char *at = name; (at = strpbrk(at, "<>")); at++) {
		if (is_operator(name, at))
			continue;
		if (*at == '<' && depth) {
			depth++;
		} else if (*at == '<' && at > name && at[-1] != '<' &&
			   !g_str_has_prefix(at, "<impl ")) {
			depth = 1;
			start = at + 1;
		} else if (*at == '>' && depth && !--depth && (size_t)(at - start) > length &&
			   !g_str_has_prefix(start, NO_ARGUMENTS ">")) {
			length = at - start;
			*longest = start;
		}
	}
	return length;
}

char *text_shorten_templates(const char *name, size_t width)
{
	GString *text = g_string_new(name);

	for (int i = 0; i < MOST_SHORTENED_LISTS && text_width(text->str) > width; i++) {
		const char *arguments = NULL;
		size_t length = find_longest_arguments(text->str, &arguments);

		if (length < 2)
			break;

		gssize offset = arguments - text->str;

		g_string_insert(g_string_erase(text, offset, length), offset, NO_ARGUMENTS);
	}
	return g_string_free(text, false);
}

char *text_fit(const char *whole, size_t width)
{
	g_autofree char *text = text_shorten_templates(whole, width);
	const char *head_end = text, *tail = text + strlen(text);
	size_t used = 1;

	if (text_width(text) <= width)
		return g_steal_pointer(&text);
	if (!width)
		return g_strdup("");
	for (; used + character_width(head_end) <= width / 2; head_end = g_utf8_next_char(head_end))
		used += character_width(head_end);
	for (; used + character_width(g_utf8_prev_char(tail)) <= width;
	     used += character_width(tail))
		tail = g_utf8_prev_char(tail);
	return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}

struct text_table *text_table_create(void)
{
	struct text_table *table = g_new(struct text_table, 1);

	table->columns = g_array_new(false, false, sizeof(struct column));
	table->cells = g_ptr_array_new_with_free_func(g_free);
	return table;
}

static struct column *column_of(const struct text_table *table, size_t cell)
{
	return &g_array_index(table->columns, struct column, cell % table->columns->len);
}

void text_table_destroy(struct text_table *table)
{
	if (!table)
		return;
	for (guint i = 0; i < table->columns->len; i++)
		g_free(column_of(table, i)->title);
	g_array_unref(table->columns);
	g_ptr_array_unref(table->cells);
	g_free(table);
}

void text_table_column(struct text_table *table, const char *title, enum column_kind kind)
{
	g_array_append_vals(table->columns, &(struct column){ text_printable(title), kind }, 1);
}

void text_table_add(struct text_table *table, const char *text)
{
	struct column *column = column_of(table, table->cells->len);
	g_autofree char *printable = text_printable(text ? text : "");
	char *cell = text_fit(printable, column->kind == COLUMN_NAME ? TEXT_NAME_WIDTH : SIZE_MAX);

	column->width = MAX(column->width, text_width(cell));
	g_ptr_array_add(table->cells, cell);
}

void text_table_printf(struct text_table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	text_table_add(table, text);
}

void text_table_count(struct text_table *table, uint64_t count)
{
	text_table_add(table, COUNT_TEXT(count));
}

void text_table_share(struct text_table *table, double part, double whole)
{
	if (whole > 0)
		text_table_printf(table, "%.1f%%", 100 * part / whole);
	else
		text_table_add(table, "");
}

void text_table_bar(struct text_table *table, double part, double whole)
{
	static const char *const partial[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	long eighths = whole > 0 ? lround(8 * BAR_WIDTH * CLAMP(part / whole, 0, 1)) : 0;
	g_autoptr(GString) bar = g_string_new(NULL);

	for (; eighths >= 8; eighths -= 8)
		g_string_append(bar, "█");
	text_table_add(table, g_string_append(bar, partial[eighths])->str);
}

static void append_cell(GString *line, const struct column *column, const char *text)
{
	if (!column->width)
		return;

	int padding = MAX(column->width, text_width(column->title)) - text_width(text);
	int before = column->kind == COLUMN_NUMBER ? padding : 0;

	g_string_append_printf(line, "%*s%s%*s", before, "", text, padding - before + GAP, "");
}

static void print_line(GString *line, FILE *stream)
{
	fprintf(stream, "%s\n", g_strchomp(line->str));
	g_string_truncate(line, 0);
}

void text_table_print(const struct text_table *table, FILE *stream)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (!table->cells->len)
		return;
	for (guint i = 0; i < table->columns->len; i++)
		append_cell(line, column_of(table, i), column_of(table, i)->title);
	for (guint i = 0; i < table->cells->len; i++) {
		if (i % table->columns->len == 0)
			print_line(line, stream);
		append_cell(line, column_of(table, i), g_ptr_array_index(table->cells, i));
	}
	print_line(line, stream);
}
