/* Intervals, against published tables and against runs whose true growth is known. */
#include <math.h>

#include "compare/interval.h"
#include "support/test.h"

#define TRIALS 2000

static void quantiles_match_the_tables(void **state)
{
	static const struct {
		double chance, degrees, value;
	} table[] = { { 0.01, 3, 5.841 },  { 0.01, 4, 4.604 },	{ 0.01, 8, 3.355 },
		      { 0.001, 8, 5.041 }, { 0.01, 30, 2.750 }, { 0.05, 120, 1.980 } };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		assert_float_equal(student_quantile(table[i].chance, table[i].degrees),
				   table[i].value, 0.05 * table[i].value);
}

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

/* Of the whole, where the runs of a side spread by 10%. */
static struct interval draw_interval(GRand *random, guint runs, double factor)
{
	struct scale scale = { .counts = { runs, runs } };
	g_autofree struct series *series = series_create(scale.counts);

	for (enum side side = BEFORE; side <= AFTER; side++) {
		for (guint run = 0; run < runs; run++) {
			double samples = 5000 * (side ? factor : 1) * exp(0.1 * normal(random));

			series_add_samples(series, scale.counts, side, run, samples, samples);
		}
	}
	scale.whole = series;
	return interval_of(series, &scale, 0);
}

static void the_truth_lies_outside_one_time_in_20(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (guint runs = 3; runs <= 24; runs *= 2) {
		int outside = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			struct interval interval = draw_interval(random, runs, 1.3);

			outside += log(1.3) < interval.low || log(1.3) > interval.high;
		}
		assert_in_range(outside, TRIALS * 3 / 100, TRIALS * 7 / 100);
	}
}

static void what_is_nearly_gone_shrank_though_the_rest_is_erratic(void **state)
{
	static const double samples[2][5] = { { 220, 200, 240, 210, 230 }, { 0, 0, 49, 0, 0 } };
	struct scale scale = { .counts = { 5, 5 } };
	g_autofree struct series *series = series_create(scale.counts);
	g_autofree struct series *whole = series_create(scale.counts);

	for (enum side side = BEFORE; side <= AFTER; side++) {
		for (guint run = 0; run < 5; run++) {
			series_add_samples(series, scale.counts, side, run, samples[side][run],
					   samples[side][run]);
			series_add_samples(whole, scale.counts, side, run, 300, 300);
		}
	}
	scale.whole = whole;

	double high = interval_of(series, &scale, 0).high;

	assert_true(high > log(0.1) && high < log(0.5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantiles_match_the_tables),
		cmocka_unit_test(what_is_nearly_gone_shrank_though_the_rest_is_erratic),
		cmocka_unit_test(the_truth_lies_outside_one_time_in_20),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
