#include "analysis/change.h"

#include <math.h>

/* How often sampling noise alone may be called a change, for a whole comparison of two profiles. */
#define FALSE_ALARM_RATE 0.001
/* Two runs never do quite the same work, and enough samples would prove even that. */
#define LEAST_GROWTH 0.05
/* What FALSE_ALARM_RATE comes to among a dozen comparisons. */
#define USUAL_DEVIATIONS 4

static double cell(double observed, double expected)
{
	return observed > 0 && expected > 0 ? 2 * observed * log(observed / expected) : 0;
}

double change_evidence(struct shares shares)
{
	double before_total = shares.before_total, after_total = shares.after_total;
	double share = ((double)shares.before + shares.after) / fmax(before_total + after_total, 1);
	double before = share * before_total, after = share * after_total;
	/* Half a sample is forgiven, or the test would overrate small counts. */
	double excess = copysign(fmax(fabs(shares.after - after) - 0.5, 0), shares.after - after);

	return fmax(cell(before - excess, before) + cell(after + excess, after) +
			    cell(before_total - before + excess, before_total - before) +
			    cell(after_total - after - excess, after_total - after),
		    0);
}

double change_growth(struct shares shares)
{
	double gained = (double)shares.after * (shares.before_total - shares.before);
	double lost = (double)shares.before * (shares.after_total - shares.after);

	return lost > 0 ? gained / lost - 1 : gained > 0 ? INFINITY : 0;
}

bool change_is_real(uint64_t before, uint64_t before_total, uint64_t after, uint64_t after_total,
		    size_t comparisons)
{
	struct shares shares = { before, before_total, after, after_total };
	double chance = erfc(sqrt(change_evidence(shares) / 2));

	return chance * fmax(comparisons, 1) < FALSE_ALARM_RATE &&
	       fabs(log1p(change_growth(shares))) >= log1p(LEAST_GROWTH);
}

double change_least_visible(uint64_t before_total, uint64_t after_total)
{
	double deviation = 2 * sqrt(1.0 / fmax(before_total, 1) + 1.0 / fmax(after_total, 1));

	return fmax(expm1(USUAL_DEVIATIONS * deviation), LEAST_GROWTH);
}
