/* Lays out and writes a flame graph. What its widths and colours mean is up to the caller. */
#pragma once

#include "analysis/call_tree.h"
#include "output/picture/palette.h"

/* How one frame looks: stripes from left to right, whose shares add up to 1. */
struct frame_look {
	struct {
		uint32_t color;
		double share;
	} stripes[STRIPE_COUNT];
	unsigned int stripe_count;
	GString *figures; /* the lines of its tooltip, after its name */
};

struct svg_graph {
	const struct call_tree *tree;
	const char *title;
	GPtrArray *captions; /* lines of printable text under the title */
	GArray *legend;	     /* struct swatch */
	void (*paint)(uint32_t node, struct frame_look *look, const void *context);
	const void *context;
	bool is_striped; /* a frame may have several colours */
	bool by_weight;	 /* a node's width is its total_weight, and not its total */
};

static inline uint64_t svg_graph_width(const struct svg_graph *graph, const struct call_node *node)
{
	return graph->by_weight ? node->total_weight : node->total;
}

/* Of a frame that is drawn by itself. Nothing is drawn above a narrower one. */
uint64_t svg_graph_least_width(const struct svg_graph *graph);
void svg_graph_write(const struct svg_graph *graph, FILE *stream);

void frame_look_add_stripe(struct frame_look *look, uint32_t color, double share);

/* A new array of each node's samples in a mask of stripes, given the profile's leaves. */
uint64_t *svg_graph_totals(const struct call_tree *tree, const struct profile *profile,
			   const uint32_t *leaves, uint32_t stripes);
