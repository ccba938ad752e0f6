#include "compare/judge.h"

#include <math.h>

#include "analysis/level_totals.h"
#include "base/quantity.h"

/* Of the whole. Interrupts and other programs move less than this from run to run. */
#define LEAST_IMPACT 0.005
/* A rare level is tested as if it had this share, since one miss costs as much as many hits. */
#define LEAST_LEVEL_SHARE 0.01
/* The steady code tells a run's speed only if it has this much of the run. */
#define LEAST_STEADY_SHARE 0.2

/* With one run a side: 22% for a total time, 50% for a function's, and 12% for a share. */
static const struct allowance time_allowance = { 0.2, 0.4 }, share_allowance = { 0.11, 0.11 };
/* What a program does varies far less than how long that takes. */
static const struct allowance work_allowance = { 0.03, 0.05 };
static const char *const work_events[] = {
	"instructions", "branches", "branch-instructions", "page-faults", "minor-faults",
	"faults",	NULL
};

/* Roughly, against a hit in L2. It orders rows and sizes the gate, and is never printed as time. */
static double level_cost(enum level level)
{
	switch (level) {
	case LEVEL_L1:
	case LEVEL_CACHE:
		return 0.3;
	case LEVEL_UNKNOWN:
	case LEVEL_LFB:
	case LEVEL_L2:
	case LEVEL_L1_MISS:
		return 1;
	case LEVEL_L3:
	case LEVEL_L4:
	case LEVEL_PEER:
		return 4;
	default:
		return 16;
	}
}

static double cost_of(const struct judge *judge, enum level level)
{
	return judge->counts_accesses ? level_cost(level) : 1;
}

/* Another tool's profile may have no periods. */
static double weight_of(const struct sample *sample)
{
	return sample->values.weight ?: sample->values.samples;
}

static double amount_of(const struct judge *judge, const struct sample *sample)
{
	if (judge->part->measure != MEASURE_LATENCY)
		return weight_of(sample);
	return weight_of(sample) * sample->values.latency_cycles / MAX(sample->values.samples, 1);
}

bool judge_takes(const struct judge *judge, const struct sample *sample)
{
	return judge->part->op == ANY_ACCESS || judge->part->op == sample->key.op;
}

void judge_add(const struct judge *judge, struct series *series, enum side side,
	       const struct sample *sample)
{
	series_add_samples(series, judge->counts, side, sample->key.window,
			   amount_of(judge, sample), sample->values.samples);
	series->weights[side] += weight_of(sample);
}

double judge_figure_of(const struct judge *judge, enum side side, const struct sample *sample)
{
	guint run = sample->key.window + (side == AFTER ? judge->counts[BEFORE] : 0);

	return amount_of(judge, sample) / judge->counts[side] /
	       (judge->scale.divisors ? judge->scale.divisors[run] : 1);
}

static bool has_latencies(const struct judge *judge, enum side side)
{
	const struct profile *profile = judge->comparison->runs->profiles[side];

	for (guint i = 0; i < profile->samples->len; i++)
		if (judge_takes(judge, profile_sample(profile, i)) &&
		    profile_sample(profile, i)->values.latency_cycles)
			return true;
	return false;
}

static enum measure choose_measure(const struct judge *judge)
{
	if (g_strcmp0(runs_event(judge->comparison->runs, AFTER)->unit, "nanoseconds") == 0)
		return MEASURE_TIME;
	return judge->part->op == OP_LOAD && has_latencies(judge, BEFORE) &&
			       has_latencies(judge, AFTER)
		       ? MEASURE_LATENCY
		       : MEASURE_COUNT;
}

static bool counts_work(const struct runs *runs)
{
	const char *name = runs_event(runs, AFTER)->name;
	g_autofree char *bare = g_strndup(name, strcspn(name, ":"));

	return g_strv_contains(work_events, bare);
}

static void sum_whole(struct judge *judge)
{
	const struct runs *runs = judge->comparison->runs;
	guint run = 0;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		for (guint i = 0; i < runs->profiles[side]->samples->len; i++) {
			const struct sample *sample = profile_sample(runs->profiles[side], i);

			if (!judge_takes(judge, sample))
				continue;
			judge_add(judge, judge->whole, side, sample);
			judge->op_weights[sample->key.op][side] += weight_of(sample);
		}
		for (guint i = 0; i < judge->counts[side]; i++)
			judge->seconds[run++] =
				(double)runs_at(runs, side, i)->duration_ns / NS_PER_SECOND;
	}
}

static void free_change(void *change)
{
	g_strfreev(((struct change *)change)->cells);
	g_free(change);
}

static void free_group(void *group)
{
	g_ptr_array_unref(((struct change_group *)group)->changes);
	g_free(group);
}

struct judge *judge_create(const struct comparison *comparison, enum op op)
{
	const struct runs *runs = comparison->runs;
	guint before = runs->lists[BEFORE]->len, after = runs->lists[AFTER]->len;
	g_autoptr(judge) judge = g_new(struct judge, 1);
	struct comparison_part part = { op };

	*judge = (struct judge){ comparison, &part, { before, after } };
	part.measure = choose_measure(judge);
	judge->counts_accesses =
		part.measure == MEASURE_COUNT && runs->profiles[AFTER]->kind == PROFILE_MEMORY;
	judge->whole = series_create(judge->counts);
	judge->seconds = g_new(double, before + after);
	judge->scale = (struct scale){
		.counts = { before, after },
		.divisors = comparison->base == BASE_RATE ? judge->seconds : NULL,
		.whole = judge->whole,
		.allowance = counts_work(runs) ? work_allowance : time_allowance,
		.may_drift = !runs_alternate(runs),
	};
	sum_whole(judge);
	if (!judge->whole->samples[BEFORE] || !judge->whole->samples[AFTER])
		return NULL;
	part.run_figures = g_new(double, before + after);
	part.groups = g_ptr_array_new_with_free_func(free_group);
	judge->part = g_memdup2(&part, sizeof(part));
	g_ptr_array_add(comparison->parts, judge->part);
	return g_steal_pointer(&judge);
}

void judge_destroy(struct judge *judge)
{
	steady_destroy(judge->steady);
	g_free(judge->whole);
	g_free(judge->seconds);
	g_free(judge);
}

/*
 * It must be a fair part of each run, and show no change of its own. A busy machine slows some code
 * more than other code, so one run a side can use it only where the totals show no such thing.
 */
static bool tells_speed(const struct judge *judge, const struct steady *steady)
{
	struct interval own = interval_of(steady->series, &judge->scale, 0);

	return (runs_are_several(judge->comparison->runs) ||
		comparison_total_is_unchanged(judge->comparison, judge->part)) &&
	       !interval_excludes_zero(&own) &&
	       own.figures[BEFORE] >=
		       LEAST_STEADY_SHARE * scale_mean(&judge->scale, judge->whole, BEFORE);
}

/* By its own figures alone, so before judge->steady is set. */
static void judge_whole(struct judge *judge)
{
	const struct profile *before = judge->comparison->runs->profiles[BEFORE];
	struct comparison_part *part = judge->part;

	for (guint i = 0; i < before->samples->len; i++) {
		const struct sample *sample = profile_sample(before, i);

		if (judge_takes(judge, sample))
			judge->whole_cost += cost_of(judge, sample->key.level) *
					     judge_figure_of(judge, BEFORE, sample);
	}
	judge_change(judge, judge->whole, &part->whole);
	for (enum side side = BEFORE; side <= AFTER; side++)
		part->spreads[side] = scale_spread(&judge->scale, judge->whole, side);
	for (guint run = 0; run < judge->counts[BEFORE] + judge->counts[AFTER]; run++)
		part->run_figures[run] = scale_figure(&judge->scale, judge->whole, run);
}

void judge_set_steady(struct judge *judge, const GPtrArray *pieces)
{
	bool by_share = judge->comparison->base == BASE_SHARE;
	struct allowance allowance = judge->scale.allowance;

	if (by_share ||
	    (!runs_are_several(judge->comparison->runs) && !counts_work(judge->comparison->runs)))
		allowance = share_allowance;

	g_autoptr(steady) steady = steady_find(pieces, &judge->scale, !by_share, allowance);

	if (by_share)
		judge->scale = steady->scale;
	judge_whole(judge);
	if (by_share || tells_speed(judge, steady))
		judge->steady = g_steal_pointer(&steady);

	const struct scale *even = judge->steady ? &judge->steady->scale : &judge->scale;

	judge->part->even_growth =
		scale_mean(even, judge->whole, AFTER) / scale_mean(even, judge->whole, BEFORE) - 1;
	if (by_share)
		judge->part->whole.verdict = VERDICT_NOISE;
}

/*
 * Where whole runs are faster and slower, a row shows more clearly against the steady code. That
 * interval is taken if it is narrower, once stretched to hold the growth of the plain figures.
 */
static void allow_for_speed(const struct judge *judge, const struct series *series,
			    double least_share, struct interval *plain)
{
	struct interval against = interval_of(series, &judge->steady->scale, least_share);
	double error = sqrt(series_variance(series, judge->counts));
	double low = fmin(against.low, plain->growth - error),
	       high = fmax(against.high, plain->growth + error);

	if (high - low < plain->high - plain->low) {
		plain->low = low;
		plain->high = high;
	}
}

void judge_change(const struct judge *judge, const struct series *series, struct change *change)
{
	double cost = cost_of(judge, change->level);
	double least_share = cost > 1 ? LEAST_LEVEL_SHARE : 0;
	struct interval interval = interval_of(series, &judge->scale, least_share);
	double moved = interval.figures[AFTER] - interval.figures[BEFORE];

	if (judge->steady && judge->comparison->base != BASE_SHARE)
		allow_for_speed(judge, series, least_share, &interval);
	for (enum side side = BEFORE; side <= AFTER; side++) {
		double op_weight = judge->op_weights[change->op][side];

		change->samples[side] = series->samples[side];
		change->shares[side] = op_weight > 0 ? series->weights[side] / op_weight : NAN;
		change->figures[side] = interval.figures[side];
	}
	change->growth = moved != 0 ? moved / interval.figures[BEFORE] : 0;
	change->low = expm1(interval.low);
	change->high = expm1(interval.high);
	change->impact = change->own_impact = moved != 0 ? cost * moved / judge->whole_cost : 0;
	change->verdict = !interval_excludes_zero(&interval) || fabs(change->impact) < LEAST_IMPACT
				  ? VERDICT_NOISE
			  : moved > 0 ? VERDICT_GREW
				      : VERDICT_SHRANK;
}

struct change_group *judge_add_group(const struct judge *judge, struct change_group group)
{
	struct change_group *added = g_memdup2(&group, sizeof(group));

	added->changes = g_ptr_array_new_with_free_func(free_change);
	g_ptr_array_add(judge->part->groups, added);
	return added;
}

static int compare_changes(const void *one_place, const void *other_place)
{
	const struct change *one = *(void *const *)one_place, *other = *(void *const *)other_place;
	/* Rounding must not decide between a caller and its only callee. */
	float first = fabs(one->impact), second = fabs(other->impact);

	if (!one->verdict != !other->verdict)
		return one->verdict ? -1 : 1;
	if (first != second)
		return first > second ? -1 : 1;
	if (one->with_callees != other->with_callees)
		return one->with_callees ? -1 : 1;
	return (one->figures[AFTER] < other->figures[AFTER]) -
	       (one->figures[AFTER] > other->figures[AFTER]);
}

void change_group_sort(struct change_group *group)
{
	g_ptr_array_sort(group->changes, compare_changes);
}
