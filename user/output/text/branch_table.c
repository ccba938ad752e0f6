#include "output/text/branch_table.h"

#include "output/common/branch_list.h"
#include "output/text/table.h"

static void add_end(struct text_table *table, const struct location *location, enum inlines inlines)
{
	g_autoptr(GString) text = g_string_new(NULL);

	branch_end_append(location, inlines, text);
	text_table_add(table, text->str);
}

static void print_rows(const struct branch_row *rows, guint count, const struct branch_row *all,
		       bool of_misses, enum inlines inlines, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();

	text_table_column(table, of_misses ? "Mispredicted" : "Taken", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	text_table_column(table, of_misses ? "Of taken" : "Mispredicted", COLUMN_NUMBER);
	text_table_column(table, "From", COLUMN_NAME);
	text_table_column(table, "To", COLUMN_NAME);
	for (const struct branch_row *row = rows; row < rows + MIN(count, TABLE_DEFAULT_ROWS);
	     row++) {
		uint64_t amount = of_misses ? row->mispredicted : row->count;

		if (!amount)
			break;
		text_table_count(table, amount);
		text_table_share(table, (double)amount,
				 (double)(of_misses ? all->mispredicted : all->count));
		text_table_share(table, (double)row->mispredicted,
				 all->mispredicted ? (double)row->count : 0);
		add_end(table, row->from, inlines);
		add_end(table, row->to, inlines);
	}
	text_table_print(table, stream);
}

static int compare_misses(const void *one_item, const void *other_item, void *unused)
{
	const struct branch_row *one = one_item, *other = other_item;

	return (one->mispredicted < other->mispredicted) -
	       (one->mispredicted > other->mispredicted);
}

static void print_event(const struct profile *profile, struct branch_row *rows, guint count,
			enum inlines inlines, FILE *stream)
{
	struct branch_row all = {};

	for (guint i = 0; i < count; i++) {
		all.count += rows[i].count;
		all.mispredicted += rows[i].mispredicted;
	}
	fprintf(stream, "\nBranch records of %s: %s taken branches, ",
		event_or_default(profile, rows->event)->name, COUNT_TEXT(all.count));
	if (all.mispredicted)
		fprintf(stream, "%s of them mispredicted (%.1f%%)\n", COUNT_TEXT(all.mispredicted),
			100.0 * (double)all.mispredicted / (double)all.count);
	else
		fputs("none marked as mispredicted; some CPUs never mark them\n", stream);
	print_rows(rows, count, &all, false, inlines, stream);
	if (all.mispredicted) {
		g_qsort_with_data(rows, (int)count, sizeof(*rows), compare_misses, NULL);
		fputc('\n', stream);
		print_rows(rows, count, &all, true, inlines, stream);
	}
	if (count > TABLE_DEFAULT_ROWS)
		fprintf(stream, "… of %s in all; -f json has every branch\n", COUNT_TEXT(count));
}

void branch_table_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(GArray) list = branch_rows_by_line(profile, view->by.inlines);
	struct branch_row *rows = (struct branch_row *)list->data;

	for (guint first = 0, end = 0; first < list->len; first = end) {
		while (end < list->len && rows[end].event == rows[first].event)
			end++;
		print_event(profile, rows + first, end - first, view->by.inlines, stream);
	}
}
