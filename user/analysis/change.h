/* Telling a change in a share of samples from sampling noise. docs/diff.md has the method. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of two profiles, the samples of one thing and of everything that it is compared with. */
struct shares {
	uint64_t before;
	uint64_t before_total;
	uint64_t after;
	uint64_t after_total;
};

/* The evidence that the two shares differ: a G-test's statistic, 0 if there is none. */
double change_evidence(struct shares shares);
/* How much it grew against everything else: 0.2 is 20% more, and what is new gives infinity. */
double change_growth(struct shares shares);
/* Whether it is more than noise would give in any of this many comparisons, and not trivial. */
bool change_is_real(uint64_t before, uint64_t before_total, uint64_t after, uint64_t after_total,
		    size_t comparisons);
/* About the least growth that so many samples can show, in something that has half of them. */
double change_least_visible(uint64_t before_total, uint64_t after_total);
