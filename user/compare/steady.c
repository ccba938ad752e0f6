/*
 * The large pieces vote for the factor by which they differ between the sides. Each vote is capped,
 * so that the piece that changed cannot outvote the others by its size.
 */
#include "compare/steady.h"

#include <math.h>

#define MOST_VOTERS 64
#define MOST_VOTE 0.1 /* a share of the whole */
/* Pieces that did not change agree to about this, beside their sampling noise. */
#define AGREEMENT 0.03
/* A factor with this part of the most votes explains the profiles about as well. */
#define RIVAL_VOTES 0.6
#define SAME_WORK 0.01
#define SHORTER_RUN 0.95

struct voter {
	const struct series *series;
	double share;
	double factor; /* its logarithm */
	double error;
	double votes; /* that it got */
};

static int compare_shares(const void *one_item, const void *other_item)
{
	const struct voter *one = one_item, *other = other_item;

	return (one->share < other->share) - (one->share > other->share);
}

static double distance(const struct voter *voter, const struct voter *candidate)
{
	return fabs(voter->factor - candidate->factor) / hypot(voter->error, candidate->error);
}

static GArray *hold_vote(const GPtrArray *pieces, const struct scale *plain)
{
	GArray *voters = g_array_new(false, false, sizeof(struct voter));
	double wholes[] = { scale_mean(plain, plain->whole, BEFORE),
			    scale_mean(plain, plain->whole, AFTER) };

	for (guint i = 0; i < pieces->len; i++) {
		const struct series *series = pieces->pdata[i];
		double before = scale_mean(plain, series, BEFORE),
		       after = scale_mean(plain, series, AFTER);

		if (before > 0 && after > 0)
			g_array_append_vals(
				voters,
				&(struct voter){
					series,
					(before / wholes[BEFORE] + after / wholes[AFTER]) / 2,
					log(after / before),
					hypot(AGREEMENT,
					      sqrt(series_variance(series, plain->counts))) },
				1);
	}
	g_array_sort(voters, compare_shares);
	g_array_set_size(voters, MIN(voters->len, MOST_VOTERS));

	struct voter *all = (struct voter *)voters->data;

	for (guint i = 0; i < voters->len; i++)
		for (guint j = 0; j < voters->len; j++)
			all[i].votes += fmin(all[j].share, MOST_VOTE) *
					exp(-pow(distance(&all[j], &all[i]), 2) / 2) /
					hypot(all[j].error, all[i].error);
	return voters;
}

/*
 * Shares cannot tell "A slowed down" from "B sped up". We take the first, unless the counts show
 * what stayed the same: it has as many as before, or the run became shorter.
 */
static const struct voter *winner(const GArray *voters, const struct scale *plain, bool same_work)
{
	const struct voter *all = (struct voter *)voters->data, *nearest = NULL, *lowest = NULL;
	double most = 0;

	for (guint i = 0; i < voters->len; i++)
		most = fmax(most, all[i].votes);
	for (guint i = 0; i < voters->len; i++) {
		if (all[i].votes < RIVAL_VOTES * most)
			continue;
		if (!nearest || fabs(all[i].factor) < fabs(nearest->factor))
			nearest = &all[i];
		if (!lowest || all[i].factor < lowest->factor)
			lowest = &all[i];
	}

	bool is_shorter = scale_mean(plain, plain->whole, AFTER) <
			  SHORTER_RUN * scale_mean(plain, plain->whole, BEFORE);
	const struct voter *chosen =
		same_work || is_shorter || (nearest && fabs(nearest->factor) < SAME_WORK) ? nearest
											  : lowest;
	const struct voter *middle = chosen;

	/* That one may lie at the edge of those that agree with it. */
	for (guint i = 0; i < voters->len; i++)
		if (distance(&all[i], chosen) < 2 && all[i].votes > middle->votes)
			middle = &all[i];
	return middle;
}

/* Takes over the series. A run in which it has nothing goes by its whole instead. */
static void measure_against(struct steady *steady, struct series *series)
{
	struct scale *scale = &steady->scale;
	guint count = scale->counts[BEFORE] + scale->counts[AFTER];

	g_free(steady->series);
	steady->series = series;
	for (guint run = 0; run < count; run++) {
		enum side side = run >= scale->counts[BEFORE];
		double usual = series_sum(series, scale->counts, side) /
			       series_sum(scale->whole, scale->counts, side);

		steady->divisors[run] = series->amounts[run] > 0
						? series->amounts[run]
						: usual * scale->whole->amounts[run];
		if (!(steady->divisors[run] > 0))
			steady->divisors[run] = 1;
	}

	double whole = scale_mean(scale, scale->whole, BEFORE);

	for (guint run = 0; whole > 0 && run < count; run++)
		steady->divisors[run] *= whole;
	scale->divisor_variance = series_variance(series, scale->counts);
}

/* All pieces that cannot be told from those that agree, so that with no change shares stay true. */
static struct series *sum_unchanged(const GPtrArray *pieces, const struct scale *scale)
{
	struct series *sum = series_create(scale->counts);

	for (guint i = 0; i < pieces->len; i++) {
		struct interval interval = interval_of(pieces->pdata[i], scale, 0);

		if (!interval_excludes_zero(&interval))
			series_add(sum, pieces->pdata[i], scale->counts);
	}
	return sum;
}

static bool is_on_both_sides(const struct series *series, const guint counts[2])
{
	return series_sum(series, counts, BEFORE) > 0 && series_sum(series, counts, AFTER) > 0;
}

struct steady *steady_find(const GPtrArray *pieces, const struct scale *plain, bool same_work,
			   struct allowance allowance)
{
	g_autoptr(GArray) voters = hold_vote(pieces, plain);
	const struct voter *chosen = winner(voters, plain, same_work);
	struct series *agreeing = series_create(plain->counts);
	struct steady *steady = g_new0(struct steady, 1);

	steady->divisors = g_new(double, plain->counts[BEFORE] + plain->counts[AFTER]);
	steady->scale = *plain;
	steady->scale.divisors = steady->divisors;
	steady->scale.allowance = allowance;
	for (guint i = 0; i < voters->len; i++)
		if (distance(&g_array_index(voters, struct voter, i), chosen) < 2)
			series_add(agreeing, g_array_index(voters, struct voter, i).series,
				   plain->counts);
	if (!chosen)
		series_add(agreeing, plain->whole, plain->counts);
	measure_against(steady, agreeing);
	if (chosen && !same_work) {
		g_autofree struct series *unchanged = sum_unchanged(pieces, &steady->scale);

		if (is_on_both_sides(unchanged, plain->counts))
			measure_against(steady, g_steal_pointer(&unchanged));
	}
	return steady;
}

void steady_destroy(struct steady *steady)
{
	if (!steady)
		return;
	g_free(steady->series);
	g_free(steady->divisors);
	g_free(steady);
}
