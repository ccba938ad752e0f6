/* What changed between two profiles of one kind and one series. docs/diff.md has the method. */
#pragma once

#include "analysis/change.h"
#include "profile/names.h"

enum side {
	BEFORE,
	AFTER
};

enum verdict {
	VERDICT_NOISE, /* the samples cannot tell it from no change */
	VERDICT_GREW,
	VERDICT_SHRANK,
};

/* A function, a level or a row of --by. */
struct change {
	char **cells; /* for each of its group's keys; "" if not known */
	enum level level;
	uint64_t samples[2]; /* by side; with those of its callees if with_callees */
	bool with_callees;
	enum verdict verdict;
	double growth; /* against what is left once the changes before it are set aside */
};

/* Things whose samples are shares of one whole. */
struct change_group {
	enum op op;
	bool has_levels;
	struct by_keys by;
	uint64_t totals[2];
	GPtrArray *changes; /* the real ones, and then the rest; each by falling evidence */
};

/* A new array of struct change_group. */
GPtrArray *comparison_make(const struct profile *before, const struct profile *after,
			   const struct by_keys *by);

/* The first real change for the worse whose growth is above the limit, or NULL. */
const struct change *comparison_find_regression(const GPtrArray *groups, double growth_limit);
