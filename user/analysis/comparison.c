/*
 * When one function slows down, the shares of all the others shrink. So changes are found one at a
 * time: the one with the most evidence is set aside with its samples, and the rest are tested
 * again.
 */
#include "analysis/comparison.h"

#include <math.h>

#include "analysis/call_tree.h"
#include "analysis/rows.h"

/* After this many rounds the rest are judged at once, which keeps the time linear. */
#define MOST_ROUNDS 40
/* Evidence within this share of the best may be the same change, seen from the other side. */
#define RIVAL_EVIDENCE 0.6
/* Within this share it may be the same change, seen in a caller. */
#define CALLER_EVIDENCE 0.9
/* Of all samples. Interrupts and other programs move less than this from run to run. */
#define LEAST_SHIFT 0.005

struct item {
	struct change *change;
	struct frame_sum all[2];
	struct frame_sum left[2]; /* without what was set aside */
	uint32_t depth;		  /* the least at which a function is called */
	bool has_callees;
	double suspicion; /* orders those in which no change was found */
};

struct contest {
	struct change_group *group;
	GArray *items;
	size_t comparisons;
	uint64_t left[2];
	/* Only for functions, whose items are then the tree's frames. */
	const struct call_tree *tree;
	uint64_t *node_samples[2];
};

struct candidate {
	struct item *item;
	bool with_callees;
	struct shares shares;
	double evidence;
};

static struct item *item_at(const struct contest *contest, guint index)
{
	return &g_array_index(contest->items, struct item, index);
}

static void recount(struct contest *contest)
{
	for (enum side side = BEFORE; side <= AFTER; side++) {
		g_autofree struct frame_sum *sums =
			contest->tree
				? call_tree_sum_frames(contest->tree, contest->node_samples[side])
				: NULL;

		contest->left[side] = 0;
		for (guint i = 0; i < contest->items->len; i++) {
			if (sums)
				item_at(contest, i)->left[side] = sums[i];
			contest->left[side] += item_at(contest, i)->left[side].self;
		}
	}
}

static void set_aside(struct contest *contest, const struct candidate *chosen)
{
	const struct call_tree *tree = contest->tree;
	uint32_t frame = chosen->item - item_at(contest, 0), until = 0;

	memset(chosen->item->left, 0, sizeof(chosen->item->left));
	for (uint32_t node = 1; tree && node < tree->node_count; node++) {
		if (tree->nodes[node].frame->index == frame)
			until = MAX(until, chosen->with_callees ? tree->nodes[node].end : node + 1);
		if (node < until)
			contest->node_samples[BEFORE][node] = contest->node_samples[AFTER][node] =
				0;
	}
	recount(contest);
}

/* A level matters however rare it is, since one miss costs as much as a hundred hits. */
static bool is_sizeable(const struct contest *contest, struct shares shares)
{
	const uint64_t *totals = contest->group->totals;
	double expected = (double)shares.before * totals[AFTER] / MAX(totals[BEFORE], 1);

	return contest->group->has_levels ||
	       fabs(shares.after - expected) >= LEAST_SHIFT * totals[AFTER];
}

static struct candidate candidate_of(const struct contest *contest, struct item *item,
				     bool with_callees)
{
	struct shares shares = {
		with_callees ? item->left[BEFORE].total : item->left[BEFORE].self,
		contest->left[BEFORE],
		with_callees ? item->left[AFTER].total : item->left[AFTER].self,
		contest->left[AFTER],
	};
	bool is_real = is_sizeable(contest, shares) &&
		       change_is_real(shares.before, shares.before_total, shares.after,
				      shares.after_total, contest->comparisons);

	return (struct candidate){ item, with_callees, shares,
				   is_real ? change_evidence(shares) : 0 };
}

static bool grew(const struct candidate *candidate)
{
	return change_growth(candidate->shares) > 0;
}

/* How far the samples of everything else are from having stayed the same in number. */
static double drift_of_rest(const struct candidate *candidate)
{
	struct shares shares = candidate->shares;

	return fabs(log((shares.after_total - shares.after + 0.5) /
			(shares.before_total - shares.before + 0.5)));
}

/* Shares cannot tell "A slowed down" from "B sped up"; a shorter run that B alone explains can. */
static bool is_speedup(const struct candidate *shrinker, const struct candidate *grower)
{
	return shrinker->shares.after_total < 0.95 * shrinker->shares.before_total &&
	       drift_of_rest(shrinker) < drift_of_rest(grower) / 2;
}

static bool is_hit(enum level level)
{
	return level == LEVEL_L1 || level == LEVEL_CACHE;
}

/* Of two accounts of one change, whether the first is the more useful. */
static bool is_better(const struct candidate *one, const struct candidate *best)
{
	enum level level = one->item->change->level, best_level = best->item->change->level;

	if (one->evidence < RIVAL_EVIDENCE * best->evidence)
		return false;
	if (is_hit(level) != is_hit(best_level))
		return is_hit(best_level);
	if (grew(one) != grew(best))
		return grew(one) ? !is_speedup(best, one) : is_speedup(one, best);
	return false;
}

static bool is_nearer_cause(const struct candidate *one, const struct candidate *best,
			    double evidence)
{
	return best->with_callees && grew(one) == grew(best) &&
	       one->evidence >= CALLER_EVIDENCE * evidence &&
	       (!one->with_callees || one->item->depth > best->item->depth);
}

static int compare_evidence(const void *one_item, const void *other_item)
{
	const struct candidate *one = one_item, *other = other_item;

	return (one->evidence < other->evidence) - (one->evidence > other->evidence);
}

/* The real ones, with the most evidence first. */
static GArray *find_candidates(const struct contest *contest)
{
	GArray *candidates = g_array_new(false, false, sizeof(struct candidate));

	for (guint i = 0; i < contest->items->len; i++) {
		struct item *item = item_at(contest, i);

		for (int with_callees = 0; with_callees <= item->has_callees; with_callees++) {
			struct candidate candidate = candidate_of(contest, item, with_callees);

			if (candidate.evidence > 0 && !item->change->verdict)
				g_array_append_val(candidates, candidate);
		}
	}
	g_array_sort(candidates, compare_evidence);
	return candidates;
}

static const struct candidate *choose(const GArray *candidates)
{
	const struct candidate *all = (struct candidate *)candidates->data, *best = all;

	for (guint i = 1; i < candidates->len && best == all; i++)
		if (is_better(&all[i], best))
			best = &all[i];

	double evidence = best->evidence;

	for (guint i = 0; i < candidates->len; i++)
		if (is_nearer_cause(&all[i], best, evidence))
			best = &all[i];
	return best;
}

static void pronounce(struct contest *contest, const struct candidate *candidate)
{
	struct change *change = candidate->item->change;

	if (change->verdict)
		return;
	if (candidate->evidence > 0)
		change->verdict = grew(candidate) ? VERDICT_GREW : VERDICT_SHRANK;
	change->growth = change_growth(candidate->shares);
	change->with_callees = candidate->with_callees;
	for (enum side side = BEFORE; side <= AFTER; side++)
		change->samples[side] = change->with_callees ? candidate->item->all[side].total
							     : candidate->item->all[side].self;
	g_ptr_array_add(contest->group->changes, change);
}

static int compare_suspicions(const void *one_item, const void *other_item)
{
	const struct item *one = one_item, *other = other_item;
	uint64_t first = one->all[BEFORE].self + one->all[AFTER].self;
	uint64_t second = other->all[BEFORE].self + other->all[AFTER].self;

	if (one->suspicion != other->suspicion)
		return one->suspicion < other->suspicion ? 1 : -1;
	return (first < second) - (first > second);
}

static void free_change(void *change)
{
	g_strfreev(((struct change *)change)->cells);
	g_free(change);
}

/* Something too small ever to be sizeable cannot raise a false alarm. */
static size_t count_tests(const struct contest *contest, const struct item *item)
{
	double least = contest->group->has_levels ? 0 : LEAST_SHIFT;
	bool self = false, total = false;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		self |= item->all[side].self >= least * contest->group->totals[side];
		total |= item->all[side].total >= least * contest->group->totals[side];
	}
	return self + (total && item->has_callees);
}

static void list_unchanged(struct contest *contest)
{
	for (guint i = 0; i < contest->items->len; i++) {
		struct candidate rest = candidate_of(contest, item_at(contest, i), false);

		if (is_sizeable(contest, rest.shares))
			rest.item->suspicion =
				change_evidence(rest.shares) * (grew(&rest) ? 1 : RIVAL_EVIDENCE);
	}
	g_array_sort(contest->items, compare_suspicions);
	for (guint i = 0; i < contest->items->len; i++) {
		struct item *item = item_at(contest, i);
		struct candidate rest = candidate_of(contest, item, false);

		rest.evidence = 0;
		if (item->all[BEFORE].self || item->all[AFTER].self)
			pronounce(contest, &rest);
		else if (!item->change->verdict)
			free_change(item->change);
	}
}

static void judge(struct contest *contest)
{
	recount(contest);
	memcpy(contest->group->totals, contest->left, sizeof(contest->left));
	for (guint i = 0; i < contest->items->len; i++) {
		memcpy(item_at(contest, i)->all, item_at(contest, i)->left,
		       sizeof(item_at(contest, i)->all));
		contest->comparisons += count_tests(contest, item_at(contest, i));
	}
	for (int round = 1; round <= MOST_ROUNDS; round++) {
		g_autoptr(GArray) candidates = find_candidates(contest);

		if (!candidates->len)
			break;
		for (guint i = 0; round == MOST_ROUNDS && i < candidates->len; i++)
			pronounce(contest, &g_array_index(candidates, struct candidate, i));
		pronounce(contest, choose(candidates));
		set_aside(contest, choose(candidates));
	}
	list_unchanged(contest);
}

static struct change_group *add_group(GPtrArray *groups, struct change_group group)
{
	group.changes = g_ptr_array_new_with_free_func(free_change);
	g_ptr_array_add(groups, g_memdup2(&group, sizeof(group)));
	return groups->pdata[groups->len - 1];
}

static void add_item(struct contest *contest, char **cells, enum level level)
{
	struct change change = { cells, level };
	struct item item = { g_memdup2(&change, sizeof(change)), .depth = UINT32_MAX };

	g_array_append_val(contest->items, item);
}

static void compare_functions(GPtrArray *groups, const struct profile *const profiles[2])
{
	g_autoptr(call_tree) tree =
		call_tree_build(profiles[BEFORE], profiles[AFTER], &(struct call_tree_options){});
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct item));
	g_autofree uint64_t *samples = g_new0(uint64_t, 2 * (size_t)tree->node_count);
	struct contest contest = {
		add_group(groups, (struct change_group){ .by = { { BY_FUNCTION }, 1 } }),
		items,
		.tree = tree,
		.node_samples = { samples, samples + tree->node_count },
	};
	const uint32_t *leaf = tree->leaves;

	for (enum side side = BEFORE; side <= AFTER; side++)
		for (guint i = 0; i < profiles[side]->samples->len; i++)
			contest.node_samples[side][*leaf++] +=
				profile_sample(profiles[side], i)->values.samples;
	for (guint i = 0; i < tree->frames->len; i++)
		add_item(&contest,
			 g_strsplit(((struct frame *)tree->frames->pdata[i])->text, "\n", 1),
			 LEVEL_UNKNOWN);
	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct call_node *node = &tree->nodes[i];
		struct item *item = item_at(&contest, node->frame->index);

		/* A program that was only renamed must not count as all new. */
		item->has_callees |= node->depth > 1 && node->end > i + 1;
		item->depth = MIN(item->depth, node->depth);
	}
	judge(&contest);
}

static void add_rows(struct contest *contest, GHashTable *known, const struct rows *rows,
		     enum side side)
{
	for (guint i = 0; i < rows->list->len; i++) {
		const struct row *row = g_ptr_array_index(rows->list, i);
		const char *cells[BY_COUNT + 1] = {};

		for (unsigned int key = 0; key < rows->by.count; key++)
			cells[key] = row->cells[key] ? row->cells[key] : "";

		g_autofree char *joined = g_strjoinv("\n", (char **)cells);

		for (const struct row_part *part = row->parts; part; part = part->next) {
			if (part->op != contest->group->op)
				continue;

			char *identity = g_strdup_printf("%u\n%s", part->level, joined);
			guint number = GPOINTER_TO_UINT(g_hash_table_lookup(known, identity));

			if (!number) {
				add_item(contest, g_strdupv((char **)cells), part->level);
				number = contest->items->len;
			}
			g_hash_table_insert(known, identity, GUINT_TO_POINTER(number));
			item_at(contest, number - 1)->left[side].self += part->values.samples;
			contest->group->has_levels |= part->level != LEVEL_UNKNOWN;
		}
	}
}

static void compare_rows(GPtrArray *groups, const struct profile *const profiles[2],
			 const struct by_keys *by)
{
	g_autoptr(rows) before = rows_group(profiles[BEFORE], by, NULL, NULL);
	g_autoptr(rows) after = rows_group(profiles[AFTER], by, NULL, NULL);

	for (enum op op = OP_UNKNOWN; op < OP_NONE; op++) {
		g_autoptr(GHashTable) known =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct item));
		struct contest contest = {
			add_group(groups, (struct change_group){ op, .by = before->by }), items
		};

		add_rows(&contest, known, before, BEFORE);
		add_rows(&contest, known, after, AFTER);
		judge(&contest);
		if (!items->len || (!contest.group->has_levels && !before->by.count))
			g_ptr_array_remove_index(groups, groups->len - 1);
	}
}

static void free_group(void *group)
{
	g_ptr_array_unref(((struct change_group *)group)->changes);
	g_free(group);
}

GPtrArray *comparison_make(const struct profile *before, const struct profile *after,
			   const struct by_keys *by)
{
	static const struct by_keys functions = { { BY_FUNCTION }, 1 };
	const struct profile *profiles[] = { before, after };
	GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);

	if (!by->count)
		by = &functions;
	if (before->kind == PROFILE_MEMORY)
		compare_rows(groups, profiles, &(struct by_keys){});
	if (before->kind == PROFILE_STACKS && by->count == 1 && by->keys[0] == BY_FUNCTION)
		compare_functions(groups, profiles);
	else if (by->count > 1 || by->keys[0] != BY_LEVEL)
		compare_rows(groups, profiles, by);
	return groups;
}

const struct change *comparison_find_regression(const GPtrArray *groups, double growth_limit)
{
	for (guint i = 0; i < groups->len; i++) {
		const GPtrArray *changes = ((struct change_group *)groups->pdata[i])->changes;

		for (guint at = 0; at < changes->len; at++) {
			const struct change *change = g_ptr_array_index(changes, at);

			if (change->verdict == VERDICT_GREW && !is_hit(change->level) &&
			    change->growth > growth_limit)
				return change;
		}
	}
	return NULL;
}
