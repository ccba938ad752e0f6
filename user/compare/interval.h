/* How much a figure grew, and how sure that is. docs/diff.md has the method. */
#pragma once

#include "compare/runs.h"

/* What one function or row amounts to in each run. */
struct series {
	uint64_t samples[2]; /* by side */
	double weights[2];
	double squares[2]; /* the sum of each sample's amount squared, for the sampling error */
	double amounts[];  /* by run: those before, then those after */
};

/* The smallest growth that one run a side is trusted with, as a logarithm. */
struct allowance {
	double whole;
	double part;
};

/* Turns amounts into the figures of a base, and says how far those can be trusted. */
struct scale {
	guint counts[2];	    /* of runs, by side */
	const double *divisors;	    /* by run; NULL for none */
	const struct series *whole; /* all samples */
	double divisor_variance;    /* from sampling, of the logarithm of the divisors' ratio */
	struct allowance allowance;
	bool may_drift; /* one side ran after the other, so more runs do not average that out */
};

/* Growths are logarithms of after over before, and infinite for what is new or gone. */
struct interval {
	double figures[2]; /* by side: the mean of its runs */
	double growth;
	double low;
	double high;
};

/* Zeroed; free it with g_free. */
struct series *series_create(const guint counts[2]);
/* `run` is counted within its side. Each of the samples has an equal part of the amount. */
void series_add_samples(struct series *series, const guint counts[2], enum side side, guint run,
			double amount, uint64_t samples);
void series_add(struct series *sum, const struct series *part, const guint counts[2]);
double series_sum(const struct series *series, const guint counts[2], enum side side);
/* From sampling alone, of the logarithm of its growth. */
double series_variance(const struct series *series, const guint counts[2]);

/* The figure of one run, counted across both sides. */
double scale_figure(const struct scale *scale, const struct series *series, guint run);
double scale_mean(const struct scale *scale, const struct series *series, enum side side);
/* The standard deviation of a side's figures over their mean; 0 for one run. */
double scale_spread(const struct scale *scale, const struct series *series, enum side side);

/*
 * The whole gets a 95% interval. A part's risk is 1% times its share, or times `least_share`
 * if that is more, so that all the rows of a table run a risk of about 1% between them.
 */
struct interval interval_of(const struct series *series, const struct scale *scale,
			    double least_share);

static inline bool interval_excludes_zero(const struct interval *interval)
{
	return interval->low > 0 || interval->high < 0;
}

/* The value that Student's t exceeds, up or down, with this chance. For 3 degrees or more. */
double student_quantile(double chance, double degrees);
