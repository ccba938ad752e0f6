/*
 * The red and blue flame graph. A frame's width is the mean of its two shares, so that code that
 * has gone is as visible as code that is new.
 */
#include <math.h>

#include "analysis/change.h"
#include "analysis/summary.h"
#include "base/text.h"
#include "output/picture/svg.h"
#include "output/picture/svg_graph.h"

#define UNCHANGED_COLOR 0xd9dbe0
#define LEAST_GROWN_COLOR 0xf9c9bd
#define MOST_GROWN_COLOR 0xee5f4c
#define LEAST_SHRUNK_COLOR 0xbfdaf7
#define MOST_SHRUNK_COLOR 0x4d94e8

struct comparison {
	const uint64_t *before; /* each node's samples */
	const uint64_t *after;
	size_t tests;
	double largest_change;
};

static double share(const uint64_t *totals, uint32_t node)
{
	return totals[0] ? (double)totals[node] / totals[0] : 0;
}

/* Of the node's share; 0 if sampling noise explains it. */
static double real_change(const struct comparison *comparison, uint32_t node)
{
	const uint64_t *before = comparison->before, *after = comparison->after;

	if (!change_is_real(before[node], before[0], after[node], after[0], comparison->tests))
		return 0;
	return share(after, node) - share(before, node);
}

static void paint_change(uint32_t node, struct frame_look *look, const void *context)
{
	const struct comparison *comparison = context;
	double before = share(comparison->before, node), after = share(comparison->after, node);
	double change = real_change(comparison, node);
	uint32_t color = UNCHANGED_COLOR;

	if (change > 0)
		color = palette_blend(LEAST_GROWN_COLOR, MOST_GROWN_COLOR,
				      change / comparison->largest_change);
	else if (change < 0)
		color = palette_blend(LEAST_SHRUNK_COLOR, MOST_SHRUNK_COLOR,
				      -change / comparison->largest_change);
	frame_look_add_stripe(look, color, 1);
	g_string_printf(look->figures,
			"%+.2f points%s\nbefore %.2f%% (%s samples)\nafter %.2f%% (%s samples)",
			100 * (after - before), change == 0 ? ", within noise" : "", 100 * before,
			COUNT_TEXT(comparison->before[node]), 100 * after,
			COUNT_TEXT(comparison->after[node]));
}

/* A node that has all its parent's samples repeats its parent's test. */
static size_t count_tests(const struct call_tree *tree)
{
	size_t tests = 0;

	for (uint32_t node = 1; node < tree->node_count; node++)
		tests += tree->nodes[node].total < tree->nodes[tree->nodes[node].parent].total;
	return MAX(tests, 1);
}

static void add_headline(GPtrArray *captions, const char *side, const struct profile *profile)
{
	g_autofree char *headline = summary_headline(profile);

	g_ptr_array_add(captions, g_strconcat(side, headline, NULL));
}

bool diff_svg_write(const struct profile *before, const struct profile *after,
		    const struct view *view, FILE *stream, GError **error)
{
	static const struct swatch swatches[] = {
		{ "larger share after", MOST_GROWN_COLOR },
		{ "smaller share after", MOST_SHRUNK_COLOR },
		{ "within sampling noise", UNCHANGED_COLOR },
	};
	struct call_tree_options options = { view->by, after->kind == PROFILE_MEMORY };
	g_autoptr(call_tree) tree = call_tree_build(before, after, &options);
	g_autofree uint64_t *before_totals = svg_graph_totals(tree, before, tree->leaves, ~0U);
	g_autofree uint64_t *after_totals =
		svg_graph_totals(tree, after, tree->leaves + before->samples->len, ~0U);
	g_autoptr(GPtrArray) captions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) legend = g_array_new(false, false, sizeof(struct swatch));
	struct comparison comparison = { before_totals, after_totals, count_tests(tree) };

	for (uint32_t node = 0; node < tree->node_count; node++) {
		double mean = (share(before_totals, node) + share(after_totals, node)) / 2;

		tree->nodes[node].total = llround(ldexp(mean, 48));
		comparison.largest_change =
			fmax(comparison.largest_change, fabs(real_change(&comparison, node)));
	}
	add_headline(captions, "Before: ", before);
	add_headline(captions, "After: ", after);
	g_ptr_array_add(captions, g_strdup("Width is the mean of the two shares of samples; the "
					   "deeper the colour, the larger the change."));
	g_array_append_vals(legend, swatches, G_N_ELEMENTS(swatches));
	svg_graph_write(&(struct svg_graph){ tree, "What changed", captions, legend, paint_change,
					     &comparison },
			stream);
	return true;
}
