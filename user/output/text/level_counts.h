/* Samples by level, as the columns of a listing or a layout. */
#pragma once

#include "output/common/text_table.h"
#include "profile/profile.h"

struct level_counts {
	uint64_t samples;
	uint64_t weight;
	uint64_t stores;
	uint64_t levels[LEVEL_COUNT];
};

void level_counts_add(struct level_counts *counts, const struct sample *sample);
void level_counts_merge(struct level_counts *sum, const struct level_counts *part);

/* A column that no row has samples in is not printed. */
void level_counts_columns(struct text_table *table);
/* The cells of a row that is part of `whole`. They are empty if `counts` is NULL. */
void level_counts_cells(struct text_table *table, const struct level_counts *counts,
			const struct level_counts *whole);
