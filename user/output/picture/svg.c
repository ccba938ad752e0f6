#include "output/picture/svg.h"

#include "analysis/measure.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "base/text.h"
#include "output/picture/captions.h"
#include "output/picture/svg_graph.h"
#include "profile/waits.h"

struct painter {
	const struct call_tree *tree;
	const struct svg_graph *graph;
	bool waits;
	/* For each stripe that has samples, and each node: its share of the node's. */
	float *shares[STRIPE_COUNT];
};

static double width_of(const struct painter *painter, uint32_t node)
{
	return svg_graph_width(painter->graph, &painter->tree->nodes[node]);
}

static void append_amount(const struct painter *painter, uint32_t node, GString *text)
{
	uint64_t samples = painter->tree->nodes[node].total;

	if (painter->waits)
		g_string_append(text, TIME_TEXT(painter->tree->nodes[node].total_weight));
	else
		g_string_append_printf(text, "%s sample%s", COUNT_TEXT(samples),
				       samples == 1 ? "" : "s");
	if (width_of(painter, node) > 0)
		g_string_append_printf(text, ", %.2f%%",
				       100 * width_of(painter, node) / width_of(painter, 0));
}

static void paint_by_kind(uint32_t node, struct frame_look *look, const void *context)
{
	const struct painter *painter = context;
	const struct frame *frame = painter->tree->nodes[node].frame;

	frame_look_add_stripe(look, frame ? palette_frame_color(frame) : ROOT_COLOR, 1);
	append_amount(painter, node, look->figures);
	if (frame && frame->kind != FRAME_USER)
		g_string_append_printf(look->figures, "\n%s",
				       frame_kind_swatches[frame->kind].name);
}

static void paint_stripes(uint32_t node, struct frame_look *look, const void *context)
{
	const struct painter *painter = context;

	append_amount(painter, node, look->figures);
	for (int stripe = 0; stripe < STRIPE_COUNT; stripe++) {
		double share = painter->shares[stripe] ? painter->shares[stripe][node] : 0;

		if (share == 0)
			continue;
		frame_look_add_stripe(look, palette_stripe(stripe).color, share);
		g_string_append_printf(look->figures, "\n%s %.1f%%", palette_stripe(stripe).name,
				       100 * share);
	}
}

static float *find_shares(const struct profile *profile, const struct painter *painter, int stripe)
{
	const struct call_tree *tree = painter->tree;
	g_autofree uint64_t *totals = g_new0(uint64_t, tree->node_count);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (palette_stripe_of(&sample->key) == stripe)
			totals[tree->leaves[i]] +=
				sample_amount(&sample->values, painter->graph->by_weight);
	}
	for (uint32_t node = tree->node_count - 1; node > 0; node--)
		totals[tree->nodes[node].parent] += totals[node];
	if (totals[0] == 0)
		return NULL;

	float *shares = g_new(float, tree->node_count);

	for (uint32_t node = 0; node < tree->node_count; node++)
		shares[node] = totals[node] ? (double)totals[node] / width_of(painter, node) : 0;
	return shares;
}

static const char *memory_title(const struct profile *profile)
{
	uint32_t sources = 0;

	for (guint i = 0; i < profile->samples->len; i++)
		sources |= 1U << event_or_default(profile, profile_sample(profile, i)->key.event)
					 ->source;
	if (sources == 1U << SOURCE_TIMER)
		return "Time, by the estimated level of the data that it waits for";
	if (sources & 1U << SOURCE_TIMER)
		return "Samples of several events, by level; those of the timer are estimates";
	if (sources == 1U << SOURCE_FAULTS)
		return "Page faults";
	return "Memory accesses, by the level that served them";
}

static void color_by_stripe(const struct profile *profile, struct painter *painter,
			    struct svg_graph *graph, GPtrArray *texts)
{
	uint32_t used = 0;

	for (guint i = 0; i < profile->samples->len; i++)
		used |= 1U << palette_stripe_of(&profile_sample(profile, i)->key);
	graph->paint = paint_stripes;
	graph->is_striped = true;
	graph->title = painter->waits ? "Threads' time, by state" : memory_title(profile);
	for (int stripe = 0; stripe < STRIPE_COUNT; stripe++) {
		float *shares = used & 1U << stripe ? find_shares(profile, painter, stripe) : NULL;

		if (!shares)
			continue;

		char *name =
			g_strdup_printf("%s %.1f%%", palette_stripe(stripe).name, 100 * shares[0]);
		struct swatch swatch = { name, palette_stripe(stripe).color };

		painter->shares[stripe] = shares;
		g_ptr_array_add(texts, name);
		g_array_append_val(graph->legend, swatch);
	}
}

static void color_by_kind(struct svg_graph *graph)
{
	GPtrArray *frames = graph->tree->frames;
	bool used[FRAME_KIND_COUNT] = { false };

	graph->paint = paint_by_kind;
	graph->title = "Flame graph";
	for (guint i = 0; i < frames->len; i++)
		used[((const struct frame *)g_ptr_array_index(frames, i))->kind] = true;
	for (int kind = 0; kind < FRAME_KIND_COUNT; kind++)
		if (used[kind])
			g_array_append_val(graph->legend, frame_kind_swatches[kind]);
}

/* Most nodes of a large tree are too narrow to draw, and are not even made. */
static struct call_tree *build_tree(const struct profile *profile, const struct view *view,
				    bool by_weight)
{
	struct call_tree_options options = { view->by, .memory_bytes = view->memory_bytes,
					     .may_prune = true, .prune_by_weight = by_weight };
	struct call_tree *tree = call_tree_build(profile, NULL, &options);

	if (svg_graph_least_width(&(struct svg_graph){ tree, .by_weight = by_weight }) >=
	    tree->pruned_below)
		return tree;
	call_tree_destroy(tree);
	options.may_prune = false;
	return call_tree_build(profile, NULL, &options);
}

bool svg_write(const struct profile *profile, const struct view *view, FILE *stream, GError **error)
{
	bool by_weight = profile_is_of_waits(profile) || weights_add_up(profile);
	g_autoptr(call_tree) tree = build_tree(profile, view, by_weight);
	g_autoptr(GPtrArray) captions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) legend_texts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) legend = g_array_new(false, false, sizeof(struct swatch));
	struct painter painter = { .tree = tree, .waits = profile_is_of_waits(profile) };
	struct svg_graph graph = {
		.tree = tree,
		.captions = captions,
		.legend = legend,
		.context = &painter,
		.by_weight = by_weight,
	};

	painter.graph = &graph;
	g_ptr_array_add(captions, summary_headline(profile));
	if (graph.by_weight && periods_need_note(profile))
		g_ptr_array_add(captions, g_strdup(SHARES_ARE_OF_PERIODS));
	g_ptr_array_extend_and_steal(captions, picture_captions(profile));
	if (profile->kind == PROFILE_MEMORY || painter.waits)
		color_by_stripe(profile, &painter, &graph, legend_texts);
	else
		color_by_kind(&graph);
	svg_graph_write(&graph, stream);
	for (int stripe = 0; stripe < STRIPE_COUNT; stripe++)
		g_free(painter.shares[stripe]);
	return true;
}
