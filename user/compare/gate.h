/* Whether a comparison shows a regression beyond a limit, and whether more runs would help. */
#pragma once

#include "compare/comparison.h"

enum gate_result {
	GATE_PASS,
	GATE_UNSURE,	 /* none was found, but the runs could not have shown one of that size */
	GATE_FIXED_TIME, /* a row is over the limit in an unchanged total: was there less work? */
	GATE_FAIL,
};

struct gate {
	double limit; /* 0.1 is 10% */
	enum gate_result result;
	/* Unless it passes: the row or the whole that is over the limit, or may be. */
	const struct comparison_part *part;
	const struct change *change;
};

struct gate gate_check(const struct comparison *comparison, double limit);
/*
 * Whether the answer is clear enough to stop taking runs. Asking after every run gives chance more
 * tries, so a change must clear its interval by a margin. `limit` is infinite if there is no gate.
 */
bool gate_is_settled(const struct comparison *comparison, double limit);
