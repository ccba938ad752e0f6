/* The stacks of a profile as they are shown, merged by the text of their frames. */
#pragma once

#include "analysis/frame.h"
#include "profile/names.h"

/* A zeroed one gives comm;root;...;leaf. */
struct call_tree_options {
	/* Process and thread give comm-ID, and cgroup and state add a root frame. by.inlines hides
	 * frames.
	 */
	struct by_keys by;
	bool level_leaves; /* end each stack with its level */
	bool no_tasks;	   /* leave out the FRAME_TASK roots */
	/* As in struct view. To stay within it, inlined frames go, and then callers. */
	size_t memory_bytes;
	/* For one profile: a large tree may leave out what lies below narrow nodes. */
	bool may_prune;
	bool prune_by_weight; /* a node's width is its total_weight, and not its total */
};

struct call_node {
	const struct frame *frame; /* NULL for node 0, the root above all stacks */
	uint32_t parent;
	uint32_t end;	/* the first node after this one's descendants */
	uint32_t depth; /* 0 for the root */
	uint64_t self;	/* samples */
	uint64_t total;
	uint64_t self_weight; /* summed periods; analysis/measure.h says when shares use them */
	uint64_t total_weight;
};

/*
 * Nodes are in depth-first order, and siblings in the order of their text. So a parent precedes
 * its children, one backward pass sums anything up the tree, and node n's children are
 * `for (c = n + 1; c < nodes[n].end; c = nodes[c].end)`. The tree does not point into a profile.
 */
struct call_tree {
	struct call_node *nodes;
	uint32_t node_count;
	uint32_t max_depth;
	/* A node narrower than this may lack its children, and then has their samples as its own.
	 */
	uint64_t pruned_below;
	GPtrArray *frames; /* struct frame, each text once, sorted by text */
	/* The node at which each of profile->samples ends; those of a second profile follow. */
	uint32_t *leaves;
	/* The node that each is charged to: the same, but for a wait (analysis/wait_site.h). */
	uint32_t *charged;
	GStringChunk *texts;
};

/* `second` may be NULL. With two profiles, self and total are the sums of both. */
struct call_tree *call_tree_build(const struct profile *first, const struct profile *second,
				  const struct call_tree_options *options);
void call_tree_destroy(struct call_tree *tree);
DEFINE_AUTOPTR(call_tree, call_tree_destroy)

struct frame_sum {
	uint64_t self;
	uint64_t total; /* a recursive frame counts once for each stack */
};

/* A new array, by frame->index, of the sums of `self`, which has a value for each node. */
struct frame_sum *call_tree_sum_frames(const struct call_tree *tree, const uint64_t *self);
