/* The rows of --by in a memory table, each split by level. */
#include "output/text/table.h"

bool section_holds(const struct sample_key *key, const void *context)
{
	const struct section *section = context;

	return event_series(section->profile, key->event) == section->series &&
	       (section->op == ANY_ACCESS ? key->op != OP_NONE : key->op == section->op);
}

static int compare_latencies(const void *one, const void *other)
{
	uint64_t first = (*(struct row *const *)one)->values.latency_cycles;
	uint64_t second = (*(struct row *const *)other)->values.latency_cycles;

	return (first < second) - (first > second);
}

static bool shows_level(const struct section *section, enum level level)
{
	return section->totals.levels[level].values.samples && section_has_levels(section) &&
	       section->source != SOURCE_COUNTERS;
}

/* Only hardware that reports levels tells a remote node from the local one. */
static bool shows_nodes(const struct section *section, const struct rows *rows)
{
	return by_keys_has(&rows->by, BY_NODE) && section->op == OP_LOAD;
}

static void add_locality(struct text_table *table, const struct level_totals *totals)
{
	double local = 0, remote = 0;

	for (enum level level = LEVEL_L1; level < LEVEL_COUNT; level++) {
		if (level_is_remote(level))
			remote += totals->levels[level].values.weight;
		else if (level <= LEVEL_DRAM)
			local += totals->levels[level].values.weight;
	}
	text_table_share(table, local, totals->all.values.weight);
	text_table_share(table, remote, totals->all.values.weight);
}

static void add_row(struct text_table *table, const struct section *section,
		    const struct rows *rows, const struct row *row)
{
	const struct sample_values *values = &row->values;
	struct level_totals totals;

	level_totals_of_row(&totals, row, section->series, section->op);
	table_key_cells(table, rows, row);
	text_table_count(table, values->samples);
	text_table_share(table, values->weight, section_weight(section));
	if (shows_nodes(section, rows))
		add_locality(table, &totals);
	for (int rank = 0; rank < LEVEL_COUNT; rank++) {
		const struct sample_values *part = &totals.levels[level_by_rank(rank)].values;
		double percent = 100.0 * part->weight / MAX(values->weight, 1);

		if (shows_level(section, level_by_rank(rank)))
			text_table_printf(table,
					  !part->samples  ? "-"
					  : percent < 0.5 ? "<1%%"
							  : "%.0f%%",
					  percent);
	}
	text_table_add(table, section->totals.all.doubtful ? COUNT_TEXT(totals.all.doubtful) : "");
	text_table_share(table, values->latency_cycles, section->totals.all.values.latency_cycles);
	table_hidden_cell(table, &row->hidden, values->weight);
}

void row_table_write(const struct section *section, const struct by_keys *by, bool is_default,
		     FILE *stream)
{
	g_autoptr(rows) rows = rows_group(section->profile, by, section_holds, section);
	g_autoptr(text_table) table = text_table_create();
	guint shown = MIN(rows->list->len, is_default ? TABLE_DEFAULT_ROWS : table_row_limit(by));
	uint64_t rest = section->totals.all.values.samples;
	const char *default_keys =
		by_keys_has(by, BY_DATA) ? "--by function,data " : "--by function ";

	table_key_columns(table, &rows->by);
	text_table_column(table, "Samples", COLUMN_NUMBER);
	text_table_column(table, section_share_title(section), COLUMN_NUMBER);
	if (shows_nodes(section, rows)) {
		text_table_column(table, "Local", COLUMN_NUMBER);
		text_table_column(table, "Remote", COLUMN_NUMBER);
	}
	for (int rank = 0; rank < LEVEL_COUNT; rank++)
		if (shows_level(section, level_by_rank(rank)))
			text_table_column(table, level_names[level_by_rank(rank)], COLUMN_NUMBER);
	text_table_column(table, "Doubtful", COLUMN_NUMBER);
	text_table_column(table, "Share of latency", COLUMN_NUMBER);
	table_hidden_column(table);
	/* The sort is stable, so rows without latency stay in the order of their weights. */
	g_ptr_array_sort(rows->list, compare_latencies);
	for (guint i = 0; i < shown; i++) {
		const struct row *row = g_ptr_array_index(rows->list, i);

		add_row(table, section, rows, row);
		rest -= row->values.samples;
	}
	text_table_print(table, stream);
	table_print_rest(rows->list->len - shown, rest, is_default ? default_keys : "", stream);
	if (by_keys_has(by, BY_NODE) && section->op == ANY_ACCESS)
		fputs("Local against remote: cannot tell; that takes PEBS, IBS, SPE or marked "
		      "events.\n",
		      stream);
}
