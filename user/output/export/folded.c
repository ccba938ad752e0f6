/* One line for each stack, in byte order, written from the tree without holding the lines. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "output/export/writers.h"
#include "profile/waits.h"

enum unit {
	UNIT_SAMPLES,
	UNIT_WEIGHT,
	UNIT_MICROSECONDS,
};

/* A node's own line, or all the lines below it. In byte order, a sibling's may lie between. */
struct lines {
	const struct call_node *node;
	size_t prefix_length;
	uint64_t count;
	bool below;
};

static unsigned char byte_at(const struct lines *lines, size_t index)
{
	const struct frame *frame = lines->node->frame;

	if (index < frame->length)
		return frame->text[index];
	if (index == frame->length)
		return lines->below ? ';' : ' ';

	char count[24] = "";

	g_snprintf(count, sizeof(count), "%" PRIu64, lines->count);
	return lines->below ? 0 : count[index - frame->length - 1];
}

static int compare_backwards(const void *one, const void *other)
{
	for (size_t i = 0;; i++) {
		unsigned char first = byte_at(one, i), second = byte_at(other, i);

		if (first != second || !first)
			return second - first;
	}
}

static uint64_t count_of(const struct call_node *node, enum unit unit)
{
	uint64_t weight = node->self_weight;

	if (unit != UNIT_MICROSECONDS)
		return unit == UNIT_WEIGHT ? weight : node->self;
	return node->self ? MAX(weight / 1000 + (weight % 1000 >= 500), 1) : 0;
}

static void push_children(GArray *pending, const struct call_tree *tree,
			  const struct call_node *parent, size_t prefix_length, enum unit unit)
{
	guint first = pending->len;

	for (uint32_t i = parent - tree->nodes + 1; i < parent->end; i = tree->nodes[i].end) {
		struct lines lines = { &tree->nodes[i], prefix_length,
				       count_of(&tree->nodes[i], unit) };

		if (lines.count)
			g_array_append_val(pending, lines);
		lines.below = true;
		if (lines.node->end > i + 1)
			g_array_append_val(pending, lines);
	}
	if (pending->len > first + 1)
		qsort(&g_array_index(pending, struct lines, first), pending->len - first,
		      sizeof(struct lines), compare_backwards);
}

bool folded_write(const struct profile *profile, const struct view *view, FILE *stream,
		  GError **error)
{
	struct call_tree_options options = { view->by, profile->kind == PROFILE_MEMORY,
					     .memory_bytes = view->memory_bytes };
	g_autoptr(call_tree) tree = call_tree_build(profile, NULL, &options);
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct lines));
	g_autoptr(GString) line = g_string_new(NULL);
	enum unit unit = view->weight			? UNIT_WEIGHT
			 : profile_is_of_waits(profile) ? UNIT_MICROSECONDS
							: UNIT_SAMPLES;

	push_children(pending, tree, tree->nodes, 0, unit);
	while (pending->len) {
		struct lines next = g_array_index(pending, struct lines, pending->len - 1);

		g_array_set_size(pending, pending->len - 1);
		g_string_truncate(line, next.prefix_length);
		g_string_append_len(line, next.node->frame->text, next.node->frame->length);
		if (next.below) {
			g_string_append_c(line, ';');
			push_children(pending, tree, next.node, line->len, unit);
		} else {
			fprintf(stream, "%s %" PRIu64 "\n", line->str, next.count);
		}
	}
	return true;
}
