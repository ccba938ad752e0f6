/*
 * An interval has two parts, added as independent errors are. Sampling noise gets a likelihood
 * interval, which holds for small counts and for none. What runs differ by beyond that gets
 * Student's, but never less than an allowance: a few runs can agree by luck.
 */
#include "compare/interval.h"

#include <math.h>

#define WHOLE_RISK 0.05
#define PARTS_RISK 0.01
/* From this many samples a side, the normal approximation is as good as the exact bound. */
#define NORMAL_COUNT 1e4
#define NEWTON_STEPS 5
#define LEAST_SHARE 1e-6
#define LEAST_DEGREES 3
/*
 * An error beyond this, as a logarithm, often comes from a figure that is nearly gone on one side,
 * and erratic there. Its spread then says nothing of the other side.
 */
#define ERRATIC 0.5
/* The allowance halves with every so many degrees of freedom. */
#define HALVING_DEGREES 3.0
/* The part of the allowance that is left at any number of runs, without and with drift. */
#define LEAST_ALLOWANCE 0.03
#define DRIFT_ALLOWANCE 0.35
/* Samples come at a fixed period, so their total has about this part of a Poisson variance. */
#define TOTAL_VARIANCE 0.1

struct series *series_create(const guint counts[2])
{
	return g_malloc0(sizeof(struct series) + (counts[BEFORE] + counts[AFTER]) * sizeof(double));
}

static guint first_run(const guint counts[2], enum side side)
{
	return side == AFTER ? counts[BEFORE] : 0;
}

void series_add_samples(struct series *series, const guint counts[2], enum side side, guint run,
			double amount, uint64_t samples)
{
	series->samples[side] += samples;
	series->squares[side] += amount * amount / MAX(samples, 1);
	series->amounts[first_run(counts, side) + run] += amount;
}

void series_add(struct series *sum, const struct series *part, const guint counts[2])
{
	for (enum side side = BEFORE; side <= AFTER; side++) {
		sum->samples[side] += part->samples[side];
		sum->weights[side] += part->weights[side];
		sum->squares[side] += part->squares[side];
	}
	for (guint run = 0; run < counts[BEFORE] + counts[AFTER]; run++)
		sum->amounts[run] += part->amounts[run];
}

double series_sum(const struct series *series, const guint counts[2], enum side side)
{
	double sum = 0;

	for (guint i = 0; i < counts[side]; i++)
		sum += series->amounts[first_run(counts, side) + i];
	return sum;
}

/* The number of samples of equal weight that would be as precise. */
static double effective_samples(const struct series *series, const guint counts[2], enum side side)
{
	double sum = series_sum(series, counts, side);

	return sum > 0 ? sum * sum / series->squares[side] : 0;
}

double series_variance(const struct series *series, const guint counts[2])
{
	return 1 / effective_samples(series, counts, BEFORE) +
	       1 / effective_samples(series, counts, AFTER);
}

double scale_figure(const struct scale *scale, const struct series *series, guint run)
{
	return series->amounts[run] / (scale->divisors ? scale->divisors[run] : 1);
}

double scale_mean(const struct scale *scale, const struct series *series, enum side side)
{
	double sum = 0;

	for (guint i = 0; i < scale->counts[side]; i++)
		sum += scale_figure(scale, series, first_run(scale->counts, side) + i);
	return sum / scale->counts[side];
}

double scale_spread(const struct scale *scale, const struct series *series, enum side side)
{
	double mean = scale_mean(scale, series, side), squares = 0;

	if (scale->counts[side] < 2 || mean <= 0)
		return 0;
	for (guint i = 0; i < scale->counts[side]; i++) {
		double figure = scale_figure(scale, series, first_run(scale->counts, side) + i);

		squares += (figure - mean) * (figure - mean);
	}
	return sqrt(squares / (scale->counts[side] - 1)) / mean;
}

/* Newton's method, on the logarithm of the tail. */
static double normal_quantile(double chance)
{
	double z = sqrt(-2 * log(chance));

	for (int step = 0; step < NEWTON_STEPS; step++) {
		double tail = erfc(z * M_SQRT1_2);

		z += log(tail / chance) * tail / (M_2_SQRTPI * M_SQRT1_2 * exp(-z * z / 2));
	}
	return z;
}

/* An approximation, within a few percent of the tables where we use it. */
double student_quantile(double chance, double degrees)
{
	double z = normal_quantile(chance);

	return sqrt(degrees * expm1(z * z * (degrees - 1.5) / ((degrees - 1) * (degrees - 1))));
}

/*
 * The logarithm of the least ratio of two Poisson means that their counts allow: where the binomial
 * deviance is z squared, by Newton's method. Half a sample is forgiven, as counts are whole.
 */
static double least_ratio(double count, double other, double z)
{
	double part = count - 0.5, rest = other + 0.5, all = count + other;

	if (part <= 0)
		return -INFINITY;

	double likeliest = log(part / rest);
	double ratio = likeliest - z * sqrt(1 / part + 1 / rest);

	for (int step = 0; fmin(part, rest) < NORMAL_COUNT && step < NEWTON_STEPS; step++) {
		double deviance = 2 * (part * (likeliest - ratio) +
				       all * (log1p(exp(ratio)) - log1p(part / rest)));
		double slope = 2 * (all / (1 + exp(-ratio)) - part);

		ratio -= (deviance - z * z) / slope;
	}
	return ratio;
}

/*
 * Fieller's bound: the logarithm of the factor by which a ratio may be larger than it seems. The
 * arguments are the squared relative errors of what is divided, and of its divisor.
 */
static double fieller_error(double own, double divisor)
{
	return divisor < 1 ? log((1 + sqrt(1 - (1 - own) * (1 - divisor))) / (1 - divisor))
			   : INFINITY;
}

/*
 * How far runs differ beyond sampling noise: errors[side] is by how much that side may be larger
 * than it seems, against the other. `counts` are the effective samples of each side.
 */
static void find_run_errors(const struct series *series, const struct scale *scale,
			    const double counts[2], double share, double risk, double errors[2])
{
	double degrees = 0, excess = 0, own[2] = {};

	for (enum side side = BEFORE; side <= AFTER; side++) {
		double runs = scale->counts[side], spread = scale_spread(scale, series, side);

		if (counts[side] > 0) {
			degrees += runs - 1;
			excess += (runs - 1) * (spread * spread - runs / counts[side]);
			own[side] = spread * spread / runs;
		}
	}

	double t = student_quantile(risk, fmax(degrees, LEAST_DEGREES));
	double pooled = t * sqrt(fmax(excess, 0) / fmax(degrees, 1) *
				 (1.0 / scale->counts[BEFORE] + 1.0 / scale->counts[AFTER]));
	double allowance = share * scale->allowance.whole + (1 - share) * scale->allowance.part;

	allowance *= fmax(exp2(-degrees / HALVING_DEGREES),
			  scale->may_drift ? DRIFT_ALLOWANCE : LEAST_ALLOWANCE);
	for (enum side side = BEFORE; side <= AFTER; side++) {
		double error = pooled;

		if (pooled > ERRATIC && MIN(scale->counts[BEFORE], scale->counts[AFTER]) > 2)
			error = CLAMP(fieller_error(t * t * own[side], t * t * own[!side]), ERRATIC,
				      pooled);
		errors[side] = fmax(error, allowance);
	}
}

/* Moves a bound from sampling alone further from the growth, down for a direction of -1. */
static double widen(double growth, double bound, double error, int direction)
{
	if (isinf(growth) || isinf(bound))
		return bound + direction * error;
	return growth + direction * hypot(bound - growth, error);
}

struct interval interval_of(const struct series *series, const struct scale *scale,
			    double least_share)
{
	struct interval interval = { .low = -INFINITY, .high = INFINITY };
	double wholes[2], counts[2], steps[2];

	for (enum side side = BEFORE; side <= AFTER; side++) {
		interval.figures[side] = scale_mean(scale, series, side);
		wholes[side] = scale_mean(scale, scale->whole, side);
	}

	double sum = interval.figures[BEFORE] + interval.figures[AFTER];

	if (sum <= 0)
		return interval;
	interval.growth = log(interval.figures[AFTER]) - log(interval.figures[BEFORE]);
	if (wholes[BEFORE] <= 0 || wholes[AFTER] <= 0)
		return interval;

	double share = fmin(sum / (wholes[BEFORE] + wholes[AFTER]), 1);
	double risk = series == scale->whole
			      ? WHOLE_RISK
			      : PARTS_RISK * fmax(share, fmax(least_share, LEAST_SHARE));
	double z = normal_quantile(risk);
	double variance = 1 - share * (1 - TOTAL_VARIANCE);

	/* A step is what one more sample would add to a figure. */
	for (enum side side = BEFORE; side <= AFTER; side++) {
		const struct series *known = interval.figures[side] > 0 ? series : scale->whole;

		counts[side] = effective_samples(series, scale->counts, side) / variance;
		steps[side] = scale_mean(scale, known, side) * variance /
			      effective_samples(known, scale->counts, side);
	}

	double shift = log(steps[AFTER] / steps[BEFORE]);
	double errors[2], divisor_error = z * sqrt(scale->divisor_variance);

	find_run_errors(series, scale, counts, share, risk, errors);
	interval.low = widen(interval.growth, shift + least_ratio(counts[AFTER], counts[BEFORE], z),
			     hypot(errors[BEFORE], divisor_error), -1);
	interval.high =
		widen(interval.growth, shift - least_ratio(counts[BEFORE], counts[AFTER], z),
		      hypot(errors[AFTER], divisor_error), 1);
	return interval;
}
