#include "compare/gate.h"

#include <math.h>

/* A row matters if this much of the whole moved in it, or the limit if that is less. */
#define IMPACT_THAT_MATTERS 0.02
/* A row with this share is large enough that a gate should be able to see it grow. */
#define LARGE_SHARE 0.1
/* Without a gate, a whole that is known this well needs no more runs. */
#define PRECISE_ENOUGH 0.02
/* Of the growth: how far the near end of a clear change's interval is from zero. */
#define CLEAR_MARGIN 0.3

static double net_impact(const struct change_group *group)
{
	double sum = 0;

	for (guint i = 0, count = change_group_count_real(group); i < count; i++)
		sum += ((struct change *)group->changes->pdata[i])->own_impact;
	return sum;
}

/*
 * Time that only moved between rows, as after a renaming, inlining or a hot/cold split, is no
 * regression. Shares of stacks have no whole that could show that.
 */
static bool is_offset(const struct comparison *comparison, const struct comparison_part *part,
		      const struct change_group *group, const struct change *change)
{
	bool by_share = comparison->base == BASE_SHARE;
	/* Fewer accesses can take longer. */
	bool whole_is_cost = !by_share && !(group->has_levels && part->measure == MEASURE_COUNT);

	if (by_share && !group->has_levels)
		return false;
	if (net_impact(group) < change->impact / 2)
		return true;
	/* The saving may lie in many rows, each too small for a verdict. */
	return whole_is_cost &&
	       (part->whole.growth <= 0 || part->even_growth < change->impact / 4 ||
		(!runs_are_several(comparison->runs) &&
		 comparison_total_is_unchanged(comparison, part)));
}

static bool is_over(const struct change *change, double limit)
{
	return change->growth > limit && !change_is_harmless(change) &&
	       change->impact >= fmin(limit, IMPACT_THAT_MATTERS);
}

static const struct change *find_row(const struct comparison *comparison,
				     const struct comparison_part *part, double limit)
{
	for (guint i = 0; i < part->groups->len; i++) {
		const struct change_group *group = part->groups->pdata[i];

		for (guint at = 0, count = change_group_count_real(group);
		     !group->is_extra && at < count; at++) {
			const struct change *change = group->changes->pdata[at];

			if (is_over(change, limit) && !is_offset(comparison, part, group, change))
				return change;
		}
	}
	return NULL;
}

static const struct change *find_regression(const struct comparison *comparison,
					    const struct comparison_part *part, double limit)
{
	if (part->whole.verdict == VERDICT_GREW && part->whole.growth > limit)
		return &part->whole;
	return find_row(comparison, part, limit);
}

/* The whole, or else the largest row, that may be over the limit. */
static const struct change *find_doubt(const struct comparison *comparison, double limit)
{
	const struct comparison_part *part = comparison_main(comparison);
	const struct change_group *group = part->groups->pdata[part->groups->len - 1];
	const struct change *largest = NULL;

	if (comparison->base != BASE_SHARE && part->whole.high > limit)
		return &part->whole;
	if (part->whole.verdict == VERDICT_SHRANK)
		return NULL;
	for (guint i = 0; i < group->changes->len; i++) {
		const struct change *change = group->changes->pdata[i];
		bool is_large =
			change->figures[BEFORE] >= LARGE_SHARE * part->whole.figures[BEFORE];

		if (!change->verdict && change->high > limit && !change_is_harmless(change) &&
		    is_large && (!largest || change->figures[BEFORE] > largest->figures[BEFORE]))
			largest = change;
	}
	if (!largest && comparison->base == BASE_SHARE && part->whole.high > limit)
		return &part->whole;
	return largest;
}

/* A program that runs for a fixed time pays for a slower function with less of all the others. */
static const struct change *find_hidden_row(const struct comparison *comparison, double limit)
{
	const struct comparison_part *part = comparison_main(comparison);
	const struct change_group *group = part->groups->pdata[0];
	const struct change *row = change_group_largest(group, VERDICT_GREW);

	return row && comparison_total_is_unchanged(comparison, part) && isfinite(row->growth) &&
			       is_over(row, limit)
		       ? row
		       : NULL;
}

struct gate gate_check(const struct comparison *comparison, double limit)
{
	const struct comparison_part *main = comparison_main(comparison);
	/* Loads that got better outweigh stores, which seldom make a program wait. */
	guint part_count = net_impact(main->groups->pdata[0]) < 0 ? 1 : comparison->parts->len;

	for (guint i = 0; i < part_count; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];
		const struct change *regression = find_regression(comparison, part, limit);

		if (regression)
			return (struct gate){ limit, GATE_FAIL, part, regression };
	}

	const struct change *hidden = find_hidden_row(comparison, limit);
	const struct change *doubt = find_doubt(comparison, limit);

	if (hidden)
		return (struct gate){ limit, GATE_FIXED_TIME, main, hidden };
	return (struct gate){ limit, doubt ? GATE_UNSURE : GATE_PASS, main, doubt };
}

static bool is_clear(const struct change *change)
{
	double near = change->growth > 0 ? change->low : change->high;

	return change->verdict &&
	       log1p(near) / log1p(CLAMP(change->growth, -0.9, 9)) > CLEAR_MARGIN;
}

bool gate_is_settled(const struct comparison *comparison, double limit)
{
	const struct comparison_part *part = comparison_main(comparison);
	const struct change_group *group = part->groups->pdata[0];

	if (isfinite(limit)) {
		struct gate gate = gate_check(comparison, limit);

		return gate.result == GATE_PASS ||
		       (gate.result != GATE_UNSURE && is_clear(gate.change));
	}
	if (comparison->base == BASE_SHARE && is_clear(group->changes->pdata[0]))
		return true;
	return is_clear(&part->whole) || part->whole.high - part->whole.low < 2 * PRECISE_ENOUGH;
}
