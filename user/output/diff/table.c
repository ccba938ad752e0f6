/* A comparison as text for people. */
#include "output/text/table.h"

#include "analysis/level_totals.h"
#include "output/diff/diff.h"
#include "output/diff/figures.h"
#include "output/diff/words.h"

static void add_row(struct text_table *table, const struct comparison *comparison,
		    const struct comparison_part *part, const struct change_group *group,
		    const struct change *change)
{
	g_autofree char *remark = diff_row_remark(change);

	text_table_add(table, verdict_names[change->verdict]);
	text_table_add(table, GROWTH_TEXT(change->figures));
	text_table_add(table, INTERVAL_TEXT(change));
	for (enum side side = BEFORE; side <= AFTER; side++)
		text_table_add(table, FIGURE_TEXT(comparison, part, change->figures[side]));
	text_table_add(table, MOVED_TEXT(comparison, part, change->figures));
	text_table_add(table, LEVEL_TEXT(group, change));
	for (unsigned int i = 0; i < group->by.count; i++)
		text_table_add(table, *change->cells[i] ? change->cells[i] : "[unknown]");
	text_table_add(table, remark);
}

static void print_group(const struct comparison *comparison, const struct comparison_part *part,
			const struct change_group *group, FILE *stream)
{
	static const char *const titles[] = { "Growth", "Interval", "Before", "After", "Moved" };
	g_autoptr(text_table) table = text_table_create();
	g_autofree char *title = diff_group_title(comparison, part, group);
	guint shown = diff_rows_shown(comparison, group);

	text_table_column(table, "Verdict", COLUMN_NAME);
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		text_table_column(table, titles[i], COLUMN_NUMBER);
	text_table_column(table, "Level", COLUMN_NAME);
	table_key_columns(table, &group->by);
	text_table_column(table, "", COLUMN_NAME);
	for (guint i = 0; i < shown; i++)
		add_row(table, comparison, part, group, group->changes->pdata[i]);
	fprintf(stream, "\n%s\n", title);
	text_table_print(table, stream);
	if (shown < group->changes->len) {
		g_autofree char *rest = diff_describe_rest(comparison, part, group, shown);

		fprintf(stream, "… %s%s; -f %s has them all\n", shown ? "and " : "", rest,
			group->is_extra ? "json" : "csv");
	}
}

static void print_whole(const struct comparison *comparison, const struct comparison_part *part,
			FILE *stream)
{
	const struct change *whole = &part->whole;

	if (comparison->base == BASE_SHARE) {
		fprintf(stream, "\n%s: %s before, %s after\n",
			part->op == ANY_ACCESS ? "Samples" : op_titles[part->op],
			COUNT_TEXT(whole->samples[BEFORE]), COUNT_TEXT(whole->samples[AFTER]));
		return;
	}
	fprintf(stream, "\n%s: ", diff_measure_name(comparison, part));
	for (enum side side = BEFORE; side <= AFTER; side++) {
		fputs(FIGURE_TEXT(comparison, part, whole->figures[side]), stream);
		if (comparison->runs->lists[side]->len > 1)
			fprintf(stream, " ± %.1f%%", 100 * part->spreads[side]);
		fputs(side == BEFORE ? " before, " : " after", stream);
	}
	fprintf(stream, ": %s (%s)\n", GROWTH_TEXT(whole->figures), INTERVAL_TEXT(whole));
}

void diff_table_write(const struct diff *diff, FILE *stream)
{
	const struct comparison *comparison = diff->comparison;
	g_autofree char *before = diff_describe_side(comparison, BEFORE);
	g_autofree char *after = diff_describe_side(comparison, AFTER);
	g_autofree char *headline = diff_headline(comparison);
	g_autofree char *gate = diff->gate ? diff_describe_gate(comparison, diff->gate) : NULL;
	g_autoptr(GPtrArray) notes = diff_notes(comparison);

	fprintf(stream, "Before: %s\nAfter:  %s\n", before, after);
	for (guint i = 0; i < notes->len; i++)
		fprintf(stream, "%s\n", (char *)notes->pdata[i]);
	fprintf(stream, "\n%s\n", headline);
	if (gate)
		fprintf(stream, "The gate %s: %s.\n",
			diff->gate->result == GATE_FAIL ? "fails" : "passes", gate);
	for (guint i = 0; i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		print_whole(comparison, part, stream);
		for (guint at = 0; at < part->groups->len; at++)
			print_group(comparison, part, part->groups->pdata[at], stream);
	}
}
