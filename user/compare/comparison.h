/* What changed between two sides, with no format. docs/diff.md has the method. */
#pragma once

#include "analysis/call_tree.h"
#include "compare/runs.h"

enum verdict {
	VERDICT_NOISE, /* it cannot be told from no change, or is too small to matter */
	VERDICT_GREW,
	VERDICT_SHRANK,
};

/* A function, a level, a row of --by, or the whole. */
struct change {
	char **cells; /* for each of its group's keys; "" if not known */
	enum op op;
	enum level level;
	bool with_callees;
	uint64_t samples[2]; /* by side, of all its runs */
	double shares[2];    /* of the weight of its op */
	double figures[2];   /* on the comparison's base: the mean of a side's runs */
	/* The second figure over the first, less 1, and its interval. What is new is infinite. */
	double growth;
	double low;
	double high;
	/* What moved, as a part of the whole before. Counted accesses weigh as their level costs.
	 */
	double impact;
	double own_impact; /* without what other rows of its group account for */
	enum verdict verdict;
	const struct change *within; /* the caller whose change most of this one is, or NULL */
};

/* Rows that divide the whole by the same keys. */
struct change_group {
	struct by_keys by;
	bool has_levels;
	bool is_extra;	    /* the data objects or fields that people get without asking */
	GPtrArray *changes; /* the real ones and then the rest, each by how much moved */
};

enum measure {
	MEASURE_TIME,	 /* nanoseconds */
	MEASURE_LATENCY, /* cycles */
	MEASURE_COUNT,	 /* events or accesses */
};

/* Samples whose amounts can be added: all of them, or one op of a source that counts accesses. */
struct comparison_part {
	enum op op; /* ANY_ACCESS for all */
	enum measure measure;
	struct change whole; /* by share, it has no verdict */
	double even_growth;  /* of the whole, had the machine been as fast on both sides */
	double spreads[2];   /* by side: the standard deviation of the whole over its mean */
	double *run_figures; /* of the whole: those before, then those after */
	GPtrArray *groups;   /* struct change_group, the coarsest first */
};

/* The first part's stacks, for a picture. Each array has an entry for each node. */
struct change_tree {
	struct call_tree *tree;
	double *figures[2];	       /* by side, with callees */
	const struct change **changes; /* the real change that the node is a part of, or NULL */
};

struct comparison {
	const struct runs *runs;
	enum base base;
	const char *reason; /* for the base: a clause to follow "as" */
	GPtrArray *parts;   /* struct comparison_part; at least one */
	struct change_tree stacks;
};

struct comparison_options {
	struct by_keys by;
	bool has_base; /* else it is chosen to suit the runs */
	enum base base;
	bool with_stacks;
	struct call_tree_options tree;
};

/* Each side must have a run. The runs must outlive the result, and not change. */
struct comparison *comparison_make(const struct runs *runs,
				   const struct comparison_options *options, GError **error);
void comparison_destroy(struct comparison *comparison);
DEFINE_AUTOPTR(comparison, comparison_destroy)

/* Whether the whole is the same on both sides, as when a program runs for a fixed time. */
bool comparison_total_is_unchanged(const struct comparison *comparison,
				   const struct comparison_part *part);
/* Whether the whole or any row has a verdict. */
bool comparison_found_change(const struct comparison *comparison);
guint change_group_count_real(const struct change_group *group);
/* The row with this verdict in which the most moved, or NULL. */
const struct change *change_group_largest(const struct change_group *group, enum verdict verdict);
/* Whether more of it is no harm in itself: a hit in the nearest cache, or no access at all. */
bool change_is_harmless(const struct change *change);

static inline const struct comparison_part *comparison_main(const struct comparison *comparison)
{
	return comparison->parts->pdata[0];
}
