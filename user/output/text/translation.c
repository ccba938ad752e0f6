/* Which objects wait for their addresses to be translated, as the timer estimates it. */
#include "profile/translation.h"
#include "output/text/table.h"

#define MOST_OBJECTS 5
/* An object that waits less for DRAM has no walks worth a row. */
#define LEAST_DRAM_SHARE 0.05
#define MOSTLY 0.9

static const char *const verdicts[] = {
	[TRANSLATION_CANNOT_TELL] = "cannot tell",
	[TRANSLATION_NO_WAIT] = "would gain little",
	[TRANSLATION_HUGE_PAGES_HELP] = "are likely to help",
	[TRANSLATION_WAITS_ON_HUGE_PAGES] =
		"are in use; a hypervisor may back them with small ones",
};

/* The user has no say in the kernel's pages. */
static bool holds_user_data(const struct sample_key *key, const void *section)
{
	return section_holds(key, section) && key->object && key->object->kind != DATA_KERNEL;
}

static void add_page_size(struct text_table *table, const struct translation *translation)
{
	double known = (double)(translation->small_pages + translation->huge_pages);

	if (!known)
		text_table_add(table, "unknown");
	else if ((double)translation->small_pages >= MOSTLY * known)
		text_table_add(table, "small");
	else if ((double)translation->huge_pages >= MOSTLY * known)
		text_table_add(table, "huge");
	else
		text_table_printf(table, "%.0f%% huge", 100.0 * translation->huge_pages / known);
}

static void add_row(struct text_table *table, const struct section *section,
		    const struct rows *rows, const struct row *row)
{
	const struct profile *profile = section->profile;
	struct translation translation = {};

	for (guint i = 0; i < profile->samples->len; i++)
		if (rows->of_sample[i] == row)
			translation_add(&translation, profile, profile_sample(profile, i));

	enum translation_verdict verdict = translation_verdict(&translation);

	table_key_cells(table, rows, row);
	text_table_share(table, row->values.weight, section_weight(section));
	text_table_share(table, translation_share(&translation),
			 verdict != TRANSLATION_CANNOT_TELL);
	add_page_size(table, &translation);
	text_table_add(table, verdicts[verdict]);
}

void translation_table_write(const struct section *section, FILE *stream)
{
	g_autoptr(rows) rows = rows_group(section->profile,
					  &(struct by_keys){ { BY_DATA }, 1, .data_by_type = true },
					  holds_user_data, section);
	g_autoptr(text_table) table = text_table_create();
	int shown = 0;

	table_key_columns(table, &rows->by);
	text_table_column(table, section_share_title(section), COLUMN_NUMBER);
	text_table_column(table, "Of that, in page walks", COLUMN_NUMBER);
	text_table_column(table, "Pages", COLUMN_NAME);
	text_table_column(table, "Huge pages", COLUMN_TEXT);
	for (guint i = 0; i < rows->list->len && shown < MOST_OBJECTS; i++) {
		const struct row *row = g_ptr_array_index(rows->list, i);
		struct level_totals totals;

		level_totals_of_row(&totals, row, section->series, section->op);
		if ((double)totals.levels[LEVEL_DRAM].values.weight <
		    LEAST_DRAM_SHARE * section_weight(section))
			continue;
		add_row(table, section, rows, row);
		shown++;
	}
	if (!shown)
		return;
	fputs("\nAddress translation of the data in DRAM, estimated:\n", stream);
	text_table_print(table, stream);
}
