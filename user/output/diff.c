#include "output/diff.h"

#include <math.h>

#include "analysis/summary.h"
#include "output/common/records.h"
#include "output/picture/svg.h"
#include "output/text/table.h"

const char *const diff_formats[] = { "table", "csv", "json", "svg", NULL };

static const char *const verdict_names[] = {
	[VERDICT_NOISE] = "noise",
	[VERDICT_GREW] = "grew",
	[VERDICT_SHRANK] = "shrank",
};

char *diff_describe(const struct change *change)
{
	g_autofree char *cells = g_strjoinv(" ", change->cells);
	GString *phrase = g_string_new(NULL);

	if (change->level || !*cells)
		g_string_printf(phrase, "%s%s", level_names[change->level], *cells ? " in " : "");
	g_string_append(phrase, cells);
	if (!change->samples[BEFORE] || !change->samples[AFTER])
		g_string_append(phrase, change->samples[AFTER] ? " is new" : " is gone");
	else if (isinf(change->growth))
		g_string_append(phrase, " grew to be all that is left");
	else
		g_string_append_printf(phrase, " %s by %.1f%%", verdict_names[change->verdict],
				       100 * fabs(change->growth));
	return g_string_free(phrase, false);
}

static guint count_real(const struct change_group *group)
{
	guint count = 0;

	while (count < group->changes->len &&
	       ((struct change *)group->changes->pdata[count])->verdict)
		count++;
	return count;
}

static void add_change(struct text_table *table, const struct change_group *group,
		       const struct change *change)
{
	text_table_add(table, verdict_names[change->verdict]);
	if (!change->samples[BEFORE] || !change->samples[AFTER])
		text_table_add(table, change->samples[AFTER] ? "new" : "gone");
	else
		text_table_printf(table, isinf(change->growth) ? "-" : "%+.1f%%",
				  100 * change->growth);
	for (enum side side = BEFORE; side <= AFTER; side++) {
		text_table_count(table, change->samples[side]);
		text_table_share(table, change->samples[side], group->totals[side]);
	}
	text_table_add(table, group->has_levels ? level_names[change->level] : "");
	for (unsigned int i = 0; i < group->by.count; i++)
		text_table_add(table, *change->cells[i] ? change->cells[i] : "[unknown]");
	text_table_add(table, change->with_callees ? "with its callees" : "");
}

static void print_group(const struct change_group *group, enum profile_kind kind, FILE *stream)
{
	static const char *const titles[] = { "Growth", "Before", "Share", "After", "Share" };
	g_autoptr(text_table) table = text_table_create();
	guint shown = MIN(group->changes->len,
			  CLAMP(count_real(group), TABLE_DEFAULT_ROWS, TABLE_MOST_ROWS));
	uint64_t rest = 0;

	text_table_column(table, "Verdict", COLUMN_NAME);
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		text_table_column(table, titles[i], COLUMN_NUMBER);
	text_table_column(table, "Level", COLUMN_NAME);
	table_key_columns(table, &group->by);
	text_table_column(table, "", COLUMN_TEXT);
	for (guint i = 0; i < group->changes->len; i++) {
		const struct change *change = g_ptr_array_index(group->changes, i);

		if (i < shown)
			add_change(table, group, change);
		else
			rest += change->samples[BEFORE] + change->samples[AFTER];
	}
	fprintf(stream, "\n%s: %s before, %s after\n",
		kind == PROFILE_MEMORY ? op_titles[group->op] : "Samples",
		COUNT_TEXT(group->totals[BEFORE]), COUNT_TEXT(group->totals[AFTER]));
	text_table_print(table, stream);
	table_print_rest(group->changes->len - shown, rest, "", stream);
}

static const struct change *first_real(const struct diff *diff)
{
	for (guint i = 0; i < diff->groups->len; i++) {
		const struct change_group *group = g_ptr_array_index(diff->groups, i);

		if (count_real(group))
			return g_ptr_array_index(group->changes, 0);
	}
	return NULL;
}

static void write_table(const struct diff *diff, FILE *stream)
{
	g_autofree char *before = summary_headline(diff->profiles[BEFORE]);
	g_autofree char *after = summary_headline(diff->profiles[AFTER]);
	g_autofree char *first = first_real(diff) ? diff_describe(first_real(diff)) : NULL;

	fprintf(stream, "Before: %s\nAfter:  %s\n\n", before, after);
	if (source_is_estimate(event_or_default(diff->profiles[AFTER], 0)->source))
		fputs("Levels are estimates, and shares are of time, not of accesses.\n", stream);
	if (first)
		fprintf(stream, "Changed: %s, measured against everything else.\n", first);
	else
		fprintf(stream,
			"No change beyond sampling noise. These samples would not show one under "
			"%.0f%%.\n",
			100 * change_least_visible(diff->profiles[BEFORE]->accounting.shown,
						   diff->profiles[AFTER]->accounting.shown));
	for (guint i = 0; i < diff->groups->len; i++)
		print_group(g_ptr_array_index(diff->groups, i), diff->profiles[BEFORE]->kind,
			    stream);
}

/* Every record has the columns of `by`; those of a memory profile's level totals leave them empty.
 */
static void write_change(struct records *records, const struct diff *diff, const struct by_keys *by,
			 const struct change_group *group, const struct change *change)
{
	for (unsigned int i = 0; i < by->count; i++)
		records_text(records, by_key_names[by->keys[i]],
			     group->by.count ? change->cells[i] : NULL);
	if (diff->profiles[AFTER]->kind == PROFILE_MEMORY) {
		records_text(records, "op", op_names[group->op]);
		records_text(records, "level", level_names[change->level]);
	}
	records_text(records, "verdict", verdict_names[change->verdict]);
	records_ratio(records, "growth", change->growth, isfinite(change->growth));
	records_count(records, "before_samples", change->samples[BEFORE]);
	records_count(records, "after_samples", change->samples[AFTER]);
	records_ratio(records, "before_share", change->samples[BEFORE], group->totals[BEFORE]);
	records_ratio(records, "after_share", change->samples[AFTER], group->totals[AFTER]);
	records_text(records, "counts", change->with_callees ? "total" : "self");
	records_end(records);
}

static void write_changes(struct records records, const struct diff *diff)
{
	const struct change_group none = {};
	const struct change_group *last =
		diff->groups->len ? diff->groups->pdata[diff->groups->len - 1] : &none;

	if (records.form == RECORDS_CSV_HEADER)
		write_change(&records, diff, &last->by, &none, &(struct change){});
	for (guint i = 0; i < diff->groups->len; i++) {
		const struct change_group *group = g_ptr_array_index(diff->groups, i);

		for (guint at = 0; at < group->changes->len; at++)
			write_change(&records, diff, &last->by, group, group->changes->pdata[at]);
	}
}

bool diff_write(const char *format, const struct view *view, FILE *stream, const void *context,
		GError **error)
{
	const struct diff *diff = context;

	if (strcmp(format, "svg") == 0)
		return diff_svg_write(diff->profiles[BEFORE], diff->profiles[AFTER], view, stream,
				      error);
	if (strcmp(format, "table") == 0) {
		write_table(diff, stream);
	} else if (strcmp(format, "csv") == 0) {
		write_changes((struct records){ stream, RECORDS_CSV_HEADER }, diff);
	} else {
		fprintf(stream, "{\"changed\":%s,\"rows\":[", first_real(diff) ? "true" : "false");
		write_changes((struct records){ stream, RECORDS_JSON }, diff);
		fputs("]}\n", stream);
	}
	return true;
}
