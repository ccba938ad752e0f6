#include "compare/comparison.h"

#include <math.h>

#include "analysis/level_totals.h"
#include "compare/judge.h"

#define UNCHANGED_TOTAL 0.015

static void sum_stacks(const struct judge *judge, struct change_tree *stacks)
{
	const struct call_tree *tree = stacks->tree;
	const uint32_t *leaf = tree->leaves;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		const struct profile *profile = judge->comparison->runs->profiles[side];
		double *figures = stacks->figures[side] = g_new0(double, tree->node_count);

		for (guint i = 0; i < profile->samples->len; i++, leaf++)
			if (judge_takes(judge, profile_sample(profile, i)))
				figures[*leaf] +=
					judge_figure_of(judge, side, profile_sample(profile, i));
		for (uint32_t node = tree->node_count - 1; node > 0; node--)
			figures[tree->nodes[node].parent] += figures[node];
	}
}

static void add_part(struct comparison *comparison, enum op op,
		     const struct comparison_options *options)
{
	struct profile *const *profiles = comparison->runs->profiles;
	const struct by_keys *by = &options->by;
	bool is_memory = profiles[AFTER]->kind == PROFILE_MEMORY;
	bool by_function =
		!is_memory && (!by->count || (by->count == 1 && by->keys[0] == BY_FUNCTION));
	bool with_stacks = options->with_stacks && !comparison->parts->len;
	struct change_tree none = {},
			   *stacks = comparison->parts->len ? &none : &comparison->stacks;
	struct call_tree_options shape = options->tree;
	g_autoptr(judge) judge = judge_create(comparison, op);

	if (!judge)
		return;
	shape.by = *by;
	shape.level_leaves = is_memory;
	if (with_stacks || by_function)
		stacks->tree = call_tree_build(profiles[BEFORE], profiles[AFTER], &shape);
	if (with_stacks)
		stacks->changes = g_new0(const struct change *, stacks->tree->node_count);
	if (by_function)
		compare_functions(judge, stacks);
	else
		compare_rows(judge, by, stacks);
	if (with_stacks)
		sum_stacks(judge, stacks);
}

static void free_part(void *item)
{
	struct comparison_part *part = item;

	g_ptr_array_unref(part->groups);
	g_free(part->run_figures);
	g_free(part);
}

struct comparison *comparison_make(const struct runs *runs,
				   const struct comparison_options *options, GError **error)
{
	static const enum op ops[] = { OP_LOAD, OP_UNKNOWN, OP_STORE };
	g_autoptr(comparison) comparison = g_new0(struct comparison, 1);
	/* Loads and stores are sampled apart, and their counts cannot be added. Their times can. */
	bool splits_ops = runs->profiles[AFTER]->kind == PROFILE_MEMORY &&
			  g_strcmp0(runs_event(runs, AFTER)->unit, "nanoseconds") != 0;

	comparison->runs = runs;
	comparison->parts = g_ptr_array_new_with_free_func(free_part);
	comparison->base = options->base;
	comparison->reason = "--compare says";
	if (!options->has_base)
		comparison->base = runs_default_base(runs, &comparison->reason);
	if (!runs_allow_base(runs, comparison->base, error))
		return NULL;
	for (size_t i = 0; splits_ops && i < G_N_ELEMENTS(ops); i++)
		add_part(comparison, ops[i], options);
	if (!comparison->parts->len)
		add_part(comparison, ANY_ACCESS, options);
	if (comparison->parts->len)
		return g_steal_pointer(&comparison);
	error_failed(error, "one side has no samples, so there is nothing to compare");
	return NULL;
}

void comparison_destroy(struct comparison *comparison)
{
	g_ptr_array_unref(comparison->parts);
	call_tree_destroy(comparison->stacks.tree);
	g_free(comparison->stacks.figures[BEFORE]);
	g_free(comparison->stacks.figures[AFTER]);
	g_free(comparison->stacks.changes);
	g_free(comparison);
}

guint change_group_count_real(const struct change_group *group)
{
	guint count = 0;

	while (count < group->changes->len &&
	       ((struct change *)group->changes->pdata[count])->verdict)
		count++;
	return count;
}

const struct change *change_group_largest(const struct change_group *group, enum verdict verdict)
{
	for (guint i = 0; i < group->changes->len; i++)
		if (((struct change *)group->changes->pdata[i])->verdict == verdict)
			return group->changes->pdata[i];
	return NULL;
}

bool comparison_total_is_unchanged(const struct comparison *comparison,
				   const struct comparison_part *part)
{
	return comparison->base != BASE_SHARE && fabs(part->whole.growth) < UNCHANGED_TOTAL;
}

bool comparison_found_change(const struct comparison *comparison)
{
	for (guint i = 0; i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		if (part->whole.verdict)
			return true;
		for (guint at = 0; at < part->groups->len; at++)
			if (change_group_count_real(part->groups->pdata[at]))
				return true;
	}
	return false;
}

bool change_is_harmless(const struct change *change)
{
	return change->level == LEVEL_L1 || change->level == LEVEL_CACHE || change->op == OP_NONE;
}
