#include "analysis/level_totals.h"

#define BEYOND_CACHES 5

/* An access is known to have reached the caches up to `reached`, and missed those up to `missed`.
 */
static const struct {
	uint8_t reached;
	uint8_t missed;
} journeys[LEVEL_COUNT] = {
	[LEVEL_L1] = { 1, 0 },
	[LEVEL_LFB] = { 1, 1 },
	[LEVEL_L1_MISS] = { 1, 1 },
	[LEVEL_L2] = { 2, 1 },
	[LEVEL_L3] = { 3, 2 },
	[LEVEL_PEER] = { 3, 2 },
	[LEVEL_HITM] = { 3, 2 },
	[LEVEL_L3_MISS] = { 3, 3 },
	[LEVEL_L4] = { 4, 3 },
	[LEVEL_REMOTE_CACHE] = { BEYOND_CACHES, 4 },
	[LEVEL_REMOTE_HITM] = { BEYOND_CACHES, 4 },
	[LEVEL_DRAM] = { BEYOND_CACHES, 4 },
	[LEVEL_REMOTE_DRAM] = { BEYOND_CACHES, 4 },
	[LEVEL_CXL] = { BEYOND_CACHES, 4 },
	[LEVEL_PMEM] = { BEYOND_CACHES, 4 },
	[LEVEL_IO] = { BEYOND_CACHES, 4 },
	[LEVEL_UNCACHED] = { BEYOND_CACHES, 4 },
};

static void add_part(struct row_part *sum, const struct row_part *part)
{
	sample_values_add(&sum->values, &part->values);
	sum->tlb_misses += part->tlb_misses;
	sum->locked += part->locked;
	sum->doubtful += part->doubtful;
}

void level_totals_of_row(struct level_totals *totals, const struct row *row, uint8_t series,
			 enum op op)
{
	*totals = (struct level_totals){};
	for (const struct row_part *part = row ? row->parts : NULL; part; part = part->next) {
		if (part->series != series ||
		    (op == ANY_ACCESS ? part->op == OP_NONE : part->op != op))
			continue;
		add_part(&totals->levels[part->level], part);
		add_part(&totals->all, part);
	}
}

bool level_missed_share(const struct level_totals *loads, enum level level, double *share)
{
	uint8_t cache = journeys[level].reached;
	double reached = 0, missed = 0;

	/* Most machines have no L4, and all that passes L3 would seem to miss it. */
	if (level != LEVEL_L1 && level != LEVEL_L2 && level != LEVEL_L3 &&
	    (level != LEVEL_L4 || !loads->levels[level].values.samples))
		return false;
	for (enum level other = 0; other < LEVEL_COUNT; other++) {
		double weight = loads->levels[other].values.weight;

		reached += journeys[other].reached >= cache ? weight : 0;
		missed += journeys[other].missed >= cache ? weight : 0;
	}
	*share = reached > 0 ? missed / reached : 0;
	return reached > 0;
}

bool level_is_remote(enum level level)
{
	return level == LEVEL_REMOTE_CACHE || level == LEVEL_REMOTE_HITM ||
	       level == LEVEL_REMOTE_DRAM;
}
