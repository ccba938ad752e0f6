/*
 * Nodes are first made in the order in which stacks bring them, and then renumbered. Nothing here
 * recurses, so depth costs no stack.
 */
#include "analysis/call_tree.h"

#include "analysis/inlines.h"
#include "analysis/measure.h"
#include "analysis/rows.h"
#include "analysis/wait_site.h"
#include "base/notice.h"
#include "base/path_widths.h"
#include "base/text.h"
#include "base/word_hash.h"

/* A tree is pruned only past this many nodes, as that takes one more pass over the samples. */
#define PRUNE_FROM_NODES (1U << 19)

struct edge {
	uint32_t parent;
	uint32_t frame;
	union {
		uint32_t first_child; /* most have no other, and then no entry in `children` */
		uint32_t place;	      /* in tree->nodes, once they are numbered */
	};
};

/* The node that a stack led to from `root`. */
struct step {
	const struct stack *stack;
	uint32_t root;
	uint32_t node;
	bool is_own; /* see own_code_calls_next */
};

/* The words that precede a location's frames in builder->runs. */
enum {
	RUN_COUNT,
	RUN_ORIGIN,
	RUN_FIRST_IS_TOOLCHAIN,
	RUN_HEADER
};

struct limits {
	size_t most_nodes;
	uint32_t most_frames; /* of one location */
	uint32_t deepest;     /* the most that one has been given */
	uint64_t cut_samples;
};

struct builder {
	struct call_tree *tree;
	const struct call_tree_options *options;
	struct limits *limits;
	GHashTable *frames;    /* text to struct frame */
	GHashTable *locations; /* struct location to where its frames start in `runs`, plus one */
	GArray *runs;	       /* frame indexes, outermost first */
	GHashTable *children;  /* a packed edge to its node */
	GArray *edges;	       /* struct edge, for each node */
	struct step *recent;   /* by recent_step */
	uint32_t recent_count; /* a power of two */
	GPtrArray *pending;    /* the stack that is being placed, from the leaf */
	GString *text;
	/* For pruning. While the widths are being summed, a node is no more than its path's hash.
	 */
	struct path_widths *widths;
	GArray *hashes;	 /* of each node's path; NULL until the widths are summed */
	uint64_t amount; /* of the sample that is being summed */
};

/* The frame of the name in builder->text. */
static uint32_t intern_frame(struct builder *builder, enum frame_kind kind, bool last)
{
	GString *text = builder->text;
	uint32_t name_length = frame_make_text(text, kind, last);
	struct frame *frame = g_hash_table_lookup(builder->frames, text->str);

	if (!frame) {
		frame = g_new(struct frame, 1);
		*frame = (struct frame){
			.text = g_string_chunk_insert_len(builder->tree->texts, text->str,
							  text->len),
			.length = text->len,
			.name_length = name_length,
			.index = builder->tree->frames->len,
			.kind = kind,
		};
		g_ptr_array_add(builder->tree->frames, frame);
		g_hash_table_insert(builder->frames, (void *)frame->text, frame);
	}
	/* A program "main" and its function share a text, and the function matters more. */
	frame->kind = MIN(frame->kind, kind);
	g_string_truncate(text, 0);
	return frame->index;
}

static uint32_t find_or_add_child(struct builder *builder, uint32_t parent, uint32_t frame)
{
	void *packed = GSIZE_TO_POINTER((uint64_t)parent << 32 | frame);
	struct edge *edges = (struct edge *)builder->edges->data;
	uint32_t child = edges[parent].first_child;

	if (child && edges[child].frame != frame)
		child = GPOINTER_TO_UINT(g_hash_table_lookup(builder->children, packed));
	if (child)
		return child;
	child = builder->edges->len;
	if (edges[parent].first_child)
		g_hash_table_insert(builder->children, packed, GUINT_TO_POINTER(child));
	else
		edges[parent].first_child = child;
	g_array_append_vals(builder->edges, &(struct edge){ parent, frame }, 1);
	return child;
}

/* In a pruned tree a narrow node stands for its children too. */
static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t frame)
{
	if (!builder->widths)
		return find_or_add_child(builder, parent, frame);
	if (!builder->hashes) {
		path_widths_add(builder->widths, path_extend(parent, frame), builder->amount);
		return path_extend(parent, frame);
	}

	uint32_t hash = g_array_index(builder->hashes, uint32_t, parent);

	if (parent && path_widths_bound(builder->widths, hash) < builder->tree->pruned_below)
		return parent;

	uint32_t child = find_or_add_child(builder, parent, frame);

	if (child == builder->hashes->len)
		g_array_append_vals(builder->hashes, &(uint32_t){ path_extend(hash, frame) }, 1);
	return child;
}

static uint32_t place_text(struct builder *builder, uint32_t node, enum frame_kind kind, bool last)
{
	return child_of(builder, node, intern_frame(builder, kind, last));
}

static void add_run(struct builder *builder, const struct location *location)
{
	const struct by_keys *by = &builder->options->by;
	uint32_t all = location_frame_count(location), count = 0;
	guint start = builder->runs->len;

	g_array_set_size(builder->runs, start + RUN_HEADER);
	for (uint32_t line = all; line-- > 0 && count < builder->limits->most_frames;) {
		if (!inlines_show(by->inlines, location, line, false))
			continue;
		if (by->unnamed_by_file)
			location_append_name_or_file(location, line, builder->text);
		else
			location_append_name(location, line, builder->text);

		uint32_t frame = intern_frame(builder, location_frame_kind(location, line), true);

		g_array_append_val(builder->runs, frame);
		count++;
	}

	uint32_t *run = &g_array_index(builder->runs, uint32_t, start);

	run[RUN_COUNT] = count;
	run[RUN_ORIGIN] = by->inlines == INLINES_OWN ? location_origin(location) : ORIGIN_OTHER;
	run[RUN_FIRST_IS_TOOLCHAIN] = !inlines_show(by->inlines, location, all - 1, true);
	builder->limits->deepest = MAX(builder->limits->deepest, count);
}

/* The step that the stack's leaf takes from its caller's. */
static struct step place_location(struct builder *builder, struct step caller,
				  const struct stack *stack)
{
	void *location = (void *)stack->location;
	uint32_t start = GPOINTER_TO_UINT(g_hash_table_lookup(builder->locations, location));
	uint32_t node = caller.node;

	if (!start) {
		start = builder->runs->len + 1;
		g_hash_table_insert(builder->locations, location, GUINT_TO_POINTER(start));
		add_run(builder, location);
	}

	const uint32_t *run = &g_array_index(builder->runs, uint32_t, start - 1);

	for (uint32_t i = caller.is_own && run[RUN_FIRST_IS_TOOLCHAIN]; i < run[RUN_COUNT]; i++)
		node = child_of(builder, node, run[RUN_HEADER + i]);
	return (struct step){ stack, caller.root, node,
			      own_code_calls_next(caller.is_own, run[RUN_ORIGIN]) };
}

static struct step *recent_step(const struct builder *builder, uint32_t root,
				const struct stack *stack)
{
	size_t hash = (uintptr_t)stack / sizeof(*stack) + root * 0x9e3779b1UL;

	return &builder->recent[hash & (builder->recent_count - 1)];
}

/* Samples share callers, which are seldom placed again. But a sum of widths needs every step. */
static uint32_t place_stack(struct builder *builder, uint32_t root, const struct stack *stack)
{
	GPtrArray *pending = builder->pending;
	bool remembers = !builder->widths || builder->hashes;
	struct step last = { .root = root, .node = root };

	g_ptr_array_set_size(pending, 0);
	for (; stack; stack = stack->caller) {
		const struct step *recent = recent_step(builder, root, stack);

		if (remembers && recent->stack == stack && recent->root == root) {
			last = *recent;
			break;
		}
		g_ptr_array_add(pending, (void *)stack);
	}
	for (guint i = pending->len; i-- > 0;) {
		last = place_location(builder, last, pending->pdata[i]);
		if (remembers)
			*recent_step(builder, root, last.stack) = last;
	}
	return last.node;
}

static uint32_t place_task(struct builder *builder, const struct sample_key *key)
{
	const struct by_keys *by = &builder->options->by;
	bool by_process = by_keys_has(by, BY_PROCESS), by_thread = by_keys_has(by, BY_THREAD);
	bool last = !key->stack && !key->truncated && !builder->options->level_leaves;
	uint32_t node = 0;

	if (by_keys_has(by, BY_STATE) && row_key_append(BY_STATE, key, builder->text))
		node = place_text(builder, node, FRAME_TASK, false);
	if (by_keys_has(by, BY_CGROUP)) {
		row_key_append(BY_CGROUP, key, builder->text);
		node = place_text(builder, node, FRAME_TASK, false);
	}
	if (by_process) {
		row_key_append(BY_PROCESS, key, builder->text);
		node = place_text(builder, node, FRAME_TASK, last && !by_thread);
	}
	if (by_thread)
		row_key_append(BY_THREAD, key, builder->text);
	else if (!by_process)
		g_string_append(builder->text, key->task->comm);
	else
		return node;
	return place_text(builder, node, FRAME_TASK, last);
}

/* A stack that is cut keeps its leaf and, of a wait, the state's frame. */
static uint32_t place_cut_stack(struct builder *builder, uint32_t node,
				const struct sample_key *key, uint32_t *charged)
{
	const struct stack *leaf = sample_charged_stack(key);

	*charged = leaf ? place_location(builder, (struct step){ .node = node }, leaf).node : node;
	if (!key->state)
		return *charged;
	g_string_printf(builder->text, "[%s]", state_names[key->state]);
	return place_text(builder, *charged, FRAME_STATE, true);
}

static uint32_t place_sample(struct builder *builder, const struct sample *sample,
			     uint32_t *charged)
{
	const struct sample_key *key = &sample->key;
	uint32_t node = builder->options->no_tasks ? 0 : place_task(builder, key);
	bool cut = key->stack && builder->edges->len > builder->limits->most_nodes;

	builder->limits->cut_samples += cut ? sample->values.samples : 0;
	if (key->truncated || cut) {
		g_string_append(builder->text, "[truncated]");
		node = place_text(builder, node, FRAME_TRUNCATED, true);
	}
	if (cut) {
		node = place_cut_stack(builder, node, key, charged);
	} else {
		if (key->state)
			*charged = place_stack(builder, node, sample_charged_stack(key));
		node = place_stack(builder, node, key->stack);
	}
	if (builder->options->level_leaves) {
		g_string_printf(builder->text, "[%s]", level_names[key->level]);
		node = place_text(builder, node, FRAME_LEVEL, true);
	}
	*charged = key->state ? *charged : node;
	return node;
}

static int compare_frames(const void *one, const void *other)
{
	return strcmp((*(struct frame *const *)one)->text, (*(struct frame *const *)other)->text);
}

static void sort_frames(GPtrArray *frames, struct edge *edges, uint32_t count)
{
	g_autofree uint32_t *ranks = g_new(uint32_t, frames->len);

	g_ptr_array_sort(frames, compare_frames);
	for (guint i = 0; i < frames->len; i++) {
		struct frame *frame = g_ptr_array_index(frames, i);

		ranks[frame->index] = i;
		frame->index = i;
	}
	for (uint32_t node = 1; node < count; node++)
		edges[node].frame = ranks[edges[node].frame];
}

/* Fills `order` with all nodes but the root, by a counting sort on their frames. */
static void order_by_frame(const struct edge *edges, uint32_t count, uint32_t frame_count,
			   uint32_t *order)
{
	g_autofree uint32_t *starts = g_new0(uint32_t, frame_count + 1);

	for (uint32_t node = 1; node < count; node++)
		starts[edges[node].frame + 1]++;
	for (uint32_t frame = 0; frame < frame_count; frame++)
		starts[frame + 1] += starts[frame];
	for (uint32_t node = 1; node < count; node++)
		order[starts[edges[node].frame]++] = node;
}

/* Sets each edge's place, counted from its parent's. `scratch` has three zeroed words for each. */
static void find_places(struct edge *edges, uint32_t count, uint32_t frame_count, uint32_t *scratch)
{
	uint32_t *order = scratch, *descendants = order + count, *taken = descendants + count;

	order_by_frame(edges, count, frame_count, order);
	for (uint32_t node = count - 1; node > 0; node--)
		descendants[edges[node].parent] += descendants[node] + 1;
	edges[0].place = 0;
	for (uint32_t i = 0; i < count - 1; i++) {
		uint32_t node = order[i];

		edges[node].place = taken[edges[node].parent] + 1;
		taken[edges[node].parent] += descendants[node] + 1;
	}
}

/* Fills tree->nodes, and sets each edge's place there. */
static void number_nodes(struct call_tree *tree, struct edge *edges, uint32_t count)
{
	struct call_node *nodes = tree->nodes = g_new0(struct call_node, count);

	/* Memory is at its peak here, so the nodes lend theirs first. */
	find_places(edges, count, tree->frames->len, (uint32_t *)nodes);
	memset(nodes, 0, sizeof(uint32_t) * 3 * count);
	tree->node_count = count;
	for (uint32_t node = 1; node < count; node++) {
		uint32_t parent = edges[edges[node].parent].place;

		edges[node].place += parent;
		nodes[edges[node].place] = (struct call_node){
			.frame = g_ptr_array_index(tree->frames, edges[node].frame),
			.parent = parent,
			.depth = nodes[parent].depth + 1,
		};
		tree->max_depth = MAX(tree->max_depth, nodes[parent].depth + 1);
	}
	for (uint32_t node = count; node-- > 0;) {
		nodes[node].end = MAX(nodes[node].end, node + 1);
		nodes[nodes[node].parent].end = MAX(nodes[nodes[node].parent].end, nodes[node].end);
	}
}

static const struct sample *sample_of_both(const struct profile *first,
					   const struct profile *second, size_t index)
{
	return index < first->samples->len ? profile_sample(first, index)
					   : profile_sample(second, index - first->samples->len);
}

static void forget_nodes(struct builder *builder)
{
	g_array_set_size(g_array_set_size(builder->edges, 0), 1);
	memset(builder->recent, 0, builder->recent_count * sizeof(*builder->recent));
	g_hash_table_remove_all(builder->children);
}

static bool needs_pruning(const struct builder *builder)
{
	return builder->options->may_prune && !builder->widths &&
	       builder->edges->len > MIN(PRUNE_FROM_NODES, builder->limits->most_nodes);
}

/* Finds which paths may be wide. The samples must then be placed again. */
static void start_pruning(struct builder *builder, const struct profile *profile)
{
	uint32_t charged;

	builder->widths = path_widths_create(2 * builder->edges->len);
	forget_nodes(builder);
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		builder->amount = sample_amount(&sample->values, builder->options->prune_by_weight);
		place_sample(builder, sample, &charged);
	}
	builder->tree->pruned_below = path_widths_rare_amount(builder->widths);
	builder->hashes = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
}

/* NULL if it has too many nodes, and fewer frames at each location would help. */
static struct call_tree *build_within(const struct profile *first, const struct profile *second,
				      const struct call_tree_options *options,
				      struct limits *limits)
{
	size_t sample_count = first->samples->len + (second ? second->samples->len : 0);
	struct call_tree *tree = g_new0(struct call_tree, 1);
	g_autoptr(GHashTable) frames = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) edges = g_array_new(false, true, sizeof(struct edge));
	size_t recent_wanted = CLAMP(MIN(sample_count, limits->most_nodes / 16), 256, 32768);
	uint32_t recent_count = 1U << (g_bit_storage(recent_wanted) - 1);
	g_autofree struct step *recent = g_new0(struct step, recent_count);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	g_autoptr(GString) text = g_string_new(NULL);
	struct builder builder = {
		.tree = tree,
		.options = options,
		.limits = limits,
		.frames = frames,
		.locations = locations,
		.runs = runs,
		.children = g_hash_table_new(word_hash, NULL),
		.edges = g_array_set_size(edges, 1),
		.recent = recent,
		.recent_count = recent_count,
		.pending = pending,
		.text = text,
	};
	bool fits = true;

	tree->frames = g_ptr_array_new_with_free_func(g_free);
	tree->texts = g_string_chunk_new(1 << 16);
	tree->leaves = g_new(uint32_t, sample_count);
	tree->charged = g_new(uint32_t, sample_count);
	for (size_t i = 0; i < sample_count && fits;) {
		tree->leaves[i] =
			place_sample(&builder, sample_of_both(first, second, i), &tree->charged[i]);
		i++;
		if (needs_pruning(&builder)) {
			start_pruning(&builder, first);
			i = 0;
		}
		fits = edges->len <= limits->most_nodes || limits->deepest <= PROFILE_USUAL_FRAMES;
	}
	g_hash_table_unref(builder.children);
	g_clear_pointer(&builder.widths, path_widths_destroy);
	g_clear_pointer(&builder.hashes, g_array_unref);
	if (!fits) {
		call_tree_destroy(tree);
		return NULL;
	}
	sort_frames(tree->frames, (struct edge *)edges->data, edges->len);
	number_nodes(tree, (struct edge *)edges->data, edges->len);
	for (size_t i = 0; i < sample_count; i++) {
		const struct sample_values *values = &sample_of_both(first, second, i)->values;

		tree->leaves[i] = g_array_index(edges, struct edge, tree->leaves[i]).place;
		tree->charged[i] = g_array_index(edges, struct edge, tree->charged[i]).place;
		tree->nodes[tree->leaves[i]].self += values->samples;
		tree->nodes[tree->leaves[i]].self_weight += values->weight;
	}
	for (uint32_t index = tree->node_count; index-- > 0;) {
		struct call_node *node = &tree->nodes[index];

		node->total += node->self;
		node->total_weight += node->self_weight;
		if (index) {
			tree->nodes[node->parent].total += node->total;
			tree->nodes[node->parent].total_weight += node->total_weight;
		}
	}
	return tree;
}

struct call_tree *call_tree_build(const struct profile *first, const struct profile *second,
				  const struct call_tree_options *options)
{
	size_t room_bytes = MAX(options->memory_bytes ?: SIZE_MAX, profile_writing_bytes(first)) -
			    profile_bytes_beside_tree(first);
	struct limits limits = { room_bytes / PROFILE_TREE_NODE_BYTES, UINT32_MAX };
	struct call_tree *tree;

	while (!(tree = build_within(first, second, options, &limits)))
		limits = (struct limits){ limits.most_nodes,
					  MAX(limits.deepest / 2, PROFILE_USUAL_FRAMES) };
	if (limits.most_frames != UINT32_MAX)
		notice_once(
			"the innermost inlined frames are left out, as they would not fit; raise "
			"--memory, or save with -o NAME.pb.gz, which keeps them");
	if (limits.cut_samples)
		notice("the stacks of %s samples are cut to their leaf in an output, as they "
		       "would not all fit; raise --memory, or save with -o NAME.pb.gz, "
		       "which keeps them",
		       COUNT_TEXT(limits.cut_samples));
	return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (!tree)
		return;
	g_ptr_array_unref(tree->frames);
	g_string_chunk_free(tree->texts);
	g_free(tree->nodes);
	g_free(tree->leaves);
	g_free(tree->charged);
	g_free(tree);
}

struct frame_sum *call_tree_sum_frames(const struct call_tree *tree, const uint64_t *self)
{
	struct frame_sum *sums = g_new0(struct frame_sum, tree->frames->len);
	g_autofree uint64_t *totals = g_memdup2(self, tree->node_count * sizeof(*self));
	g_autofree uint32_t *counted_until = g_new0(uint32_t, tree->frames->len);

	for (uint32_t node = tree->node_count - 1; node > 0; node--)
		totals[tree->nodes[node].parent] += totals[node];
	for (uint32_t node = 1; node < tree->node_count; node++) {
		uint32_t frame = tree->nodes[node].frame->index;

		sums[frame].self += self[node];
		if (node >= counted_until[frame]) {
			sums[frame].total += totals[node];
			counted_until[frame] = tree->nodes[node].end;
		}
	}
	return sums;
}
