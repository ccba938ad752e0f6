/*
 * Nodes are first made in the order in which stacks bring them, and then renumbered. Nothing here
 * recurses, so depth costs no stack.
 */
#include "analysis/call_tree.h"

#include "analysis/inlines.h"
#include "analysis/rows.h"
#include "analysis/wait_site.h"
#include "base/notice.h"
#include "base/text.h"
#include "base/word_hash.h"

struct edge {
	uint32_t parent;
	uint32_t frame;
	uint32_t first_child; /* most nodes have no other, and then need no entry in `children` */
};

/* A location on the path that was placed last, and the node that it led to. */
struct step {
	const struct stack *stack;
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
	GArray *path;	       /* struct step, from the root */
	uint32_t path_root;
	GPtrArray *pending; /* the stack that is being placed, from the leaf */
	GString *text;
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

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t frame)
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
	return (struct step){ stack, node, own_code_calls_next(caller.is_own, run[RUN_ORIGIN]) };
}

/* Neighbouring samples often share callers, which are then not looked up again. */
static uint32_t place_stack(struct builder *builder, uint32_t node, const struct stack *stack)
{
	GPtrArray *pending = builder->pending;
	guint reusable = builder->path_root == node ? builder->path->len : 0;
	struct step last = { .node = node };

	g_ptr_array_set_size(pending, 0);
	for (; stack; stack = stack->caller)
		g_ptr_array_add(pending, (void *)stack);
	builder->path_root = node;
	g_array_set_size(builder->path, pending->len);
	for (guint depth = 0; depth < pending->len; depth++) {
		struct step *step = &g_array_index(builder->path, struct step, depth);

		stack = g_ptr_array_index(pending, pending->len - 1 - depth);
		if (depth >= reusable || step->stack != stack)
			*step = place_location(builder, last, stack);
		last = *step;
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

/* Of the stack that was placed last, below `root`. */
static uint32_t charged_node(const struct builder *builder, const struct sample_key *key,
			     uint32_t root)
{
	const struct stack *charged = sample_charged_stack(key);

	for (guint depth = builder->path->len; depth-- > 0;)
		if (g_array_index(builder->path, struct step, depth).stack == charged)
			return g_array_index(builder->path, struct step, depth).node;
	return root;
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
		uint32_t root = node;

		node = place_stack(builder, root, key->stack);
		*charged = charged_node(builder, key, root);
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

/* All nodes but the root, by a counting sort on their frames. */
static uint32_t *nodes_by_frame(const struct edge *edges, uint32_t count, uint32_t frame_count)
{
	g_autofree uint32_t *starts = g_new0(uint32_t, frame_count + 1);
	uint32_t *order = g_new(uint32_t, count);

	for (uint32_t node = 1; node < count; node++)
		starts[edges[node].frame + 1]++;
	for (uint32_t frame = 0; frame < frame_count; frame++)
		starts[frame + 1] += starts[frame];
	for (uint32_t node = 1; node < count; node++)
		order[starts[edges[node].frame]++] = node;
	return order;
}

/* Fills tree->nodes, and returns each edge's place there. */
static uint32_t *number_nodes(struct call_tree *tree, const struct edge *edges, uint32_t count)
{
	g_autofree uint32_t *order = nodes_by_frame(edges, count, tree->frames->len);
	g_autofree uint32_t *descendants = g_new0(uint32_t, count);
	g_autofree uint32_t *taken = g_new0(uint32_t, count);
	uint32_t *places = g_new0(uint32_t, count);

	for (uint32_t node = count - 1; node > 0; node--)
		descendants[edges[node].parent] += descendants[node] + 1;
	/* A place is first counted from the parent's. */
	for (uint32_t i = 0; i < count - 1; i++) {
		uint32_t node = order[i];

		places[node] = taken[edges[node].parent] + 1;
		taken[edges[node].parent] += descendants[node] + 1;
	}
	g_clear_pointer(&order, g_free);
	g_clear_pointer(&taken, g_free);
	tree->node_count = count;
	tree->nodes = g_new0(struct call_node, count);
	tree->nodes[0].end = count;
	for (uint32_t node = 1; node < count; node++) {
		uint32_t parent = places[edges[node].parent];

		places[node] += parent;
		tree->nodes[places[node]] = (struct call_node){
			.frame = g_ptr_array_index(tree->frames, edges[node].frame),
			.parent = parent,
			.end = places[node] + descendants[node] + 1,
			.depth = tree->nodes[parent].depth + 1,
		};
		tree->max_depth = MAX(tree->max_depth, tree->nodes[parent].depth + 1);
	}
	return places;
}

static const struct sample *sample_of_both(const struct profile *first,
					   const struct profile *second, size_t index)
{
	return index < first->samples->len ? profile_sample(first, index)
					   : profile_sample(second, index - first->samples->len);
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
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct step));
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
		.path = path,
		.pending = pending,
		.text = text,
	};
	bool fits = true;

	tree->frames = g_ptr_array_new_with_free_func(g_free);
	tree->texts = g_string_chunk_new(1 << 16);
	tree->leaves = g_new(uint32_t, sample_count);
	tree->charged = g_new(uint32_t, sample_count);
	for (size_t i = 0; i < sample_count && fits; i++) {
		tree->leaves[i] =
			place_sample(&builder, sample_of_both(first, second, i), &tree->charged[i]);
		fits = edges->len <= limits->most_nodes || limits->deepest <= PROFILE_USUAL_FRAMES;
	}
	g_hash_table_unref(builder.children);
	if (!fits) {
		call_tree_destroy(tree);
		return NULL;
	}
	sort_frames(tree->frames, (struct edge *)edges->data, edges->len);

	g_autofree uint32_t *places = number_nodes(tree, (struct edge *)edges->data, edges->len);

	for (size_t i = 0; i < sample_count; i++) {
		const struct sample_values *values = &sample_of_both(first, second, i)->values;

		tree->leaves[i] = places[tree->leaves[i]];
		tree->charged[i] = places[tree->charged[i]];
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
			    2 * profile_bytes(first);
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
		notice("the stacks of %s samples are cut to their leaf in an output, as those of "
		       "all threads would not fit; raise --memory, or save with -o NAME.pb.gz, "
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
