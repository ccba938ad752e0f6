/* The parts of `-f table`. */
#pragma once

#include "analysis/level_totals.h"
#include "output/common/text_table.h"
#include "output/common/writer.h"

#define TABLE_DEFAULT_ROWS 15
#define TABLE_MOST_ROWS 50
#define TABLE_ROWS_AFTER_VIEW 10

/* The samples whose shares add up to 100%: one op, or ANY_ACCESS, of one series. */
struct section {
	const struct profile *profile;
	uint8_t series;
	enum op op;
	enum source source;
	struct level_totals totals;
	struct sample_values idle; /* samples of ANY_ACCESS's series that were no access */
};

profile_writer table_write, tree_write, annotate_write;

/* The headline and the notes, with which all text for people starts. */
void table_write_heading(const struct profile *profile, const struct view *view, FILE *stream);
/* A blank line, and the series' name if there are several events. */
void table_begin_series(const struct profile *profile, uint8_t series, FILE *stream);
/* The last column of a table of functions or lines, and its cell in a row that has this weight. */
void table_hidden_column(struct text_table *table);
void table_hidden_cell(struct text_table *table, const struct hidden_code *hidden, uint64_t weight);

/* The first view of the wait events, for keys that wait_list_suits. */
void wait_table_write(const struct profile *profile, const struct view *view, FILE *stream);
void memory_table_write(const struct profile *profile, const struct view *view, FILE *stream);
/* Whether the sample is in the struct section. */
bool section_holds(const struct sample_key *key, const void *section);
/* The section's heaviest rows. `is_default` says that the user did not ask for these keys. */
void row_table_write(const struct section *section, const struct by_keys *by, bool is_default,
		     FILE *stream);
/* For a section of the timer. It prints nothing unless some object waits for DRAM. */
void translation_table_write(const struct section *section, FILE *stream);

static inline double section_weight(const struct section *section)
{
	return (double)section->totals.all.values.weight + (double)section->idle.weight;
}

static inline const char *section_share_title(const struct section *section)
{
	return source_is_estimate(section->source) ? "Share of time" : "Share";
}

static inline bool section_has_levels(const struct section *section)
{
	return section->totals.levels[LEVEL_UNKNOWN].values.samples <
	       section->totals.all.values.samples;
}

/* How many rows to show: few if they would push a view off the screen. */
guint table_row_limit(const struct by_keys *by);
void table_key_columns(struct text_table *table, const struct by_keys *by);
void table_key_cells(struct text_table *table, const struct rows *rows, const struct row *row);
/* Says how many rows were left out, if any. `by` is "", or the "--by KEY " that CSV needs. */
void table_print_rest(guint rows, uint64_t samples, const char *by, FILE *stream);

/* For the parts of a memory profile. */
extern const char *const op_titles[OP_COUNT];
