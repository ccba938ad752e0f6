/*
 * The red and blue flame graph. A frame has the colour of its row in the table, and is as wide as
 * the mean of its two figures, so that code that has gone is as visible as code that is new.
 */
#include <math.h>

#include "output/diff/diff.h"
#include "output/diff/figures.h"
#include "output/diff/words.h"
#include "output/picture/svg_graph.h"

#define UNCHANGED_COLOR 0xd9dbe0
#define WIDTH_BITS 48
/* A frame that grew by less than this part of its row's growth has no share in that change. */
#define LEAST_PART 0.25

static const struct shades {
	uint32_t caller;
	uint32_t least;
	uint32_t most;
} grown = { 0xf6d9d3, 0xf9b4a3, 0xee5f4c }, shrunk = { 0xd0e0f3, 0xa5cbf5, 0x4d94e8 };

struct painter {
	const struct comparison *comparison;
	const struct change **changes; /* by node: the row whose colour it has, or NULL */
	double *explained;	       /* by node: what moved in such frames, at or above it */
	double largest_impact;
};

static double moved_in(const struct change_tree *stacks, uint32_t node)
{
	return stacks->figures[AFTER][node] - stacks->figures[BEFORE][node];
}

/* More hits in a cache are no harm, so they are not red. */
static bool shows_change(const struct change_tree *stacks, uint32_t node)
{
	const struct change *change = stacks->changes[node];
	double growth = moved_in(stacks, node) / stacks->figures[BEFORE][node];

	if (!change || (change->verdict == VERDICT_GREW && change_is_harmless(change)))
		return false;
	/* With callees that changed the other way, the frame's own time is still the row's. */
	if (!change->with_callees && !change->within && stacks->tree->nodes[node].end > node + 1)
		return true;
	return growth / fmin(change->growth, 1) >= LEAST_PART;
}

static void find_changes(struct painter *painter)
{
	const struct change_tree *stacks = &painter->comparison->stacks;
	const struct call_node *nodes = stacks->tree->nodes;

	for (uint32_t node = stacks->tree->node_count - 1; node > 0; node--) {
		if (shows_change(stacks, node))
			painter->changes[node] = stacks->changes[node];
		if (painter->changes[node]) {
			painter->explained[node] = moved_in(stacks, node);
			painter->largest_impact =
				fmax(painter->largest_impact, fabs(painter->changes[node]->impact));
		}
		painter->explained[nodes[node].parent] += painter->explained[node];
	}
}

static uint32_t color_of(const struct painter *painter, uint32_t node)
{
	const struct change *change = painter->changes[node];
	double moved = moved_in(&painter->comparison->stacks, node);
	double size = painter->comparison->stacks.figures[BEFORE][node];

	if (change) {
		const struct shades *shades = change->verdict == VERDICT_GREW ? &grown : &shrunk;

		return palette_blend(shades->least, shades->most,
				     fabs(change->impact) / painter->largest_impact);
	}
	if (fabs(moved) < 0.01 * size || !(painter->explained[node] / moved >= 0.5))
		return UNCHANGED_COLOR;
	return moved > 0 ? grown.caller : shrunk.caller;
}

static void paint(uint32_t node, struct frame_look *look, const void *context)
{
	const struct painter *painter = context;
	const struct comparison *comparison = painter->comparison;
	const struct comparison_part *part = comparison_main(comparison);
	const struct change *change = painter->changes[node];
	double figures[] = { comparison->stacks.figures[BEFORE][node],
			     comparison->stacks.figures[AFTER][node] };
	uint32_t color = color_of(painter, node);
	g_autofree char *verdict = change ? diff_describe_row(change) : NULL;

	frame_look_add_stripe(look, color, 1);
	g_string_printf(look->figures, "%s here, from %s to %s", GROWTH_TEXT(figures),
			FIGURE_TEXT(comparison, part, figures[BEFORE]),
			FIGURE_TEXT(comparison, part, figures[AFTER]));
	if (change && diff_is_new_or_gone(change))
		g_string_append_printf(look->figures, "\nin all, %s", verdict);
	else if (change)
		g_string_append_printf(look->figures, "\nin all, %s (%s)", verdict,
				       INTERVAL_TEXT(change));
	else if (color != UNCHANGED_COLOR)
		g_string_append(look->figures, "\nthe change is in what it calls");
	else
		g_string_append(look->figures, "\nno change of its own beyond noise");
}

static void add_caption(GPtrArray *captions, const char *title, char *text)
{
	g_ptr_array_add(captions, g_strconcat(title, text, NULL));
	g_free(text);
}

static void add_captions(GPtrArray *captions, const struct diff *diff)
{
	g_ptr_array_add(captions, diff_headline(diff->comparison));
	if (diff->gate)
		add_caption(captions,
			    diff->gate->result == GATE_FAIL ? "The gate fails: "
							    : "The gate passes: ",
			    diff_describe_gate(diff->comparison, diff->gate));
	add_caption(captions, "Before: ", diff_describe_side(diff->comparison, BEFORE));
	add_caption(captions, "After: ", diff_describe_side(diff->comparison, AFTER));
	g_ptr_array_extend_and_steal(captions, diff_notes(diff->comparison));
}

/* A copy of the nodes, whose totals are their widths. Children never add up to more than theirs. */
static struct call_node *nodes_with_widths(const struct change_tree *stacks)
{
	uint32_t count = stacks->tree->node_count;
	struct call_node *nodes = g_memdup2(stacks->tree->nodes, count * sizeof(*nodes));
	double whole = stacks->figures[BEFORE][0] + stacks->figures[AFTER][0];

	for (uint32_t node = 0; node < count; node++) {
		double sum = stacks->figures[BEFORE][node] + stacks->figures[AFTER][node];

		nodes[node].total = whole > 0 ? ldexp(sum / whole, WIDTH_BITS) : 0;
	}
	return nodes;
}

void diff_svg_write(const struct diff *diff, bool with_captions, FILE *stream)
{
	const struct swatch swatches[] = {
		{ "grew", grown.most },
		{ "calls what grew", grown.caller },
		{ "shrank", shrunk.most },
		{ "calls what shrank", shrunk.caller },
		{ "within noise", UNCHANGED_COLOR },
	};
	const struct change_tree *stacks = &diff->comparison->stacks;
	struct call_tree tree = *stacks->tree;
	g_autofree struct call_node *nodes = nodes_with_widths(stacks);
	g_autofree const struct change **changes = g_new0(const struct change *, tree.node_count);
	g_autofree double *explained = g_new0(double, tree.node_count);
	g_autoptr(GPtrArray) captions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) legend = g_array_new(false, false, sizeof(struct swatch));
	struct painter painter = { diff->comparison, changes, explained };

	tree.nodes = nodes;
	find_changes(&painter);
	if (with_captions)
		add_captions(captions, diff);
	g_ptr_array_add(captions, g_strdup("Width is the mean of before and after."));
	g_ptr_array_add(captions, g_strdup("The deeper the colour, the more moved in that row."));
	g_array_append_vals(legend, swatches, G_N_ELEMENTS(swatches));
	svg_graph_write(&(struct svg_graph){ .tree = &tree,
					     .title = with_captions ? "What changed" : "Stacks",
					     .captions = captions,
					     .legend = legend,
					     .paint = paint,
					     .context = &painter },
			stream);
}
