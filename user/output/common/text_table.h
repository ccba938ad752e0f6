/* Aligned columns for a terminal, in which characters may be wide and names long. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/text.h"

enum column_kind {
	COLUMN_NUMBER, /* aligned to the right */
	COLUMN_NAME,   /* to the left; a long one goes through text_fit */
	COLUMN_TEXT,   /* to the left, whole */
};

/* Names that are wider are shortened. */
#define TEXT_NAME_WIDTH 60

struct text_table;

struct text_table *text_table_create(void);
void text_table_destroy(struct text_table *table);
DEFINE_AUTOPTR(text_table, text_table_destroy)

/* All columns come before the first cell. One whose cells are all empty is not printed. */
void text_table_column(struct text_table *table, const char *title, enum column_kind kind);
/* The next cell; after the last column, a new row begins. Any text is made printable. */
void text_table_add(struct text_table *table, const char *text);
void text_table_printf(struct text_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void text_table_count(struct text_table *table, uint64_t count);
/* "12.5%", or an empty cell if the whole is 0. */
void text_table_share(struct text_table *table, double part, double whole);
/* A bar of up to ten columns. */
void text_table_bar(struct text_table *table, double part, double whole);
void text_table_print(const struct text_table *table, FILE *stream);

/* How many columns printable text takes. */
size_t text_width(const char *text);
/*
 * A new copy of a name in which template arguments, the longest first, become "<…>" until it is no
 * wider than `width` or none is left.
 */
char *text_shorten_templates(const char *name, size_t width);
/* The same for any printable text, and then with "…" for its middle if it is still too wide. */
char *text_fit(const char *whole, size_t width);
