/* Private to this folder: what turns the series of one part into changes. */
#pragma once

#include "compare/comparison.h"
#include "compare/steady.h"

struct judge {
	const struct comparison *comparison;
	struct comparison_part *part;
	guint counts[2]; /* of runs, by side */
	struct series *whole;
	double *seconds;		/* by run, for BASE_RATE */
	double op_weights[OP_COUNT][2]; /* by side */
	struct scale scale;		/* of the base; by share, only after judge_set_steady */
	struct steady *steady;		/* NULL if nothing is measured against it */
	bool counts_accesses;
	double whole_cost; /* what an impact is a part of */
};

/* NULL if one side has no sample of the op. */
struct judge *judge_create(const struct comparison *comparison, enum op op);
void judge_destroy(struct judge *judge);
DEFINE_AUTOPTR(judge, judge_destroy)

bool judge_takes(const struct judge *judge, const struct sample *sample);
void judge_add(const struct judge *judge, struct series *series, enum side side,
	       const struct sample *sample);
/* What the sample adds to its side's figure. */
double judge_figure_of(const struct judge *judge, enum side side, const struct sample *sample);
/* Call once, before any verdict, with disjoint struct series that may have stayed the same. */
void judge_set_steady(struct judge *judge, const GPtrArray *pieces);

/* Fills in the figures and the verdict of a change that has its op and level. */
void judge_change(const struct judge *judge, const struct series *series, struct change *change);
/* Adds an empty group to the part. */
struct change_group *judge_add_group(const struct judge *judge, struct change_group group);
void change_group_sort(struct change_group *group);

/* Each adds its groups to the judge's part, and marks the nodes of stacks->tree if there is one. */
void compare_functions(struct judge *judge, struct change_tree *stacks);
void compare_rows(struct judge *judge, const struct by_keys *by, struct change_tree *stacks);
