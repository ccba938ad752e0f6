#include "output/text/level_counts.h"

#include "profile/names.h"

void level_counts_add(struct level_counts *counts, const struct sample *sample)
{
	counts->samples += sample->values.samples;
	counts->weight += sample->values.weight;
	counts->levels[sample->key.level] += sample->values.samples;
	if (sample->key.op == OP_STORE)
		counts->stores += sample->values.samples;
}

void level_counts_merge(struct level_counts *sum, const struct level_counts *part)
{
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->stores += part->stores;
	for (int level = 0; level < LEVEL_COUNT; level++)
		sum->levels[level] += part->levels[level];
}

void level_counts_columns(struct text_table *table)
{
	text_table_column(table, "Samples", COLUMN_NUMBER);
	text_table_column(table, "Share", COLUMN_NUMBER);
	for (int level = LEVEL_UNKNOWN + 1; level < LEVEL_COUNT; level++)
		text_table_column(table, level_names[level], COLUMN_NUMBER);
	text_table_column(table, "Stores", COLUMN_NUMBER);
}

static void add_count(struct text_table *table, uint64_t count)
{
	text_table_add(table, count ? COUNT_TEXT(count) : "");
}

void level_counts_cells(struct text_table *table, const struct level_counts *counts,
			const struct level_counts *whole)
{
	static const struct level_counts none;

	counts = counts ? counts : &none;
	whole = whole ? whole : &none;
	add_count(table, counts->samples);
	/* A load's period and a store's do not compare; see weights_compare. */
	if (whole->weight && (!whole->stores || whole->stores == whole->samples))
		text_table_share(table, counts->weight, counts->samples ? whole->weight : 0);
	else
		text_table_share(table, counts->samples, counts->samples ? whole->samples : 0);
	for (int level = LEVEL_UNKNOWN + 1; level < LEVEL_COUNT; level++)
		add_count(table, counts->levels[level]);
	add_count(table, counts->stores);
}
