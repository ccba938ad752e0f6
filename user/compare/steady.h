/*
 * Finds the code that stayed the same. Against it, one slower function does not shrink the shares
 * of all the others, and a machine that ran faster or slower for a while hides no change.
 */
#pragma once

#include "compare/interval.h"

struct steady {
	struct series *series; /* the sum of the pieces that stayed the same */
	double *divisors;
	/* Its figures are against those pieces, in shares of the whole before. */
	struct scale scale;
};

/*
 * `pieces` are disjoint struct series. `plain` is the scale of their time or rate. If `same_work`
 * is set, its figures can be compared; otherwise the sides may differ by any factor.
 */
struct steady *steady_find(const GPtrArray *pieces, const struct scale *plain, bool same_work,
			   struct allowance allowance);
void steady_destroy(struct steady *steady);
DEFINE_AUTOPTR(steady, steady_destroy)
