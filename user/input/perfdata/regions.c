/* A treap with shared nodes. Each function takes over the references that it is given. */
#include "input/perfdata/regions.h"

struct node {
	struct region region;
	struct node *below, *above;
	uint32_t priority; /* random, so that no file can unbalance the tree */
	uint32_t users;
};

struct regions {
	struct node *root;
	size_t *node_count;
};

static struct node *share(struct node *node)
{
	if (node)
		node->users++;
	return node;
}

static void release(struct regions *regions, struct node *node)
{
	if (!node || --node->users)
		return;
	release(regions, node->below);
	release(regions, node->above);
	g_free(node);
	--*regions->node_count;
}

static struct node *make_node(struct regions *regions, struct node node)
{
	++*regions->node_count;
	node.users = 1;
	return g_memdup2(&node, sizeof(node));
}

/* The node itself, or a copy if others use it. */
static struct node *to_change(struct regions *regions, struct node *node)
{
	if (node->users == 1)
		return node;
	node->users--;
	share(node->below);
	share(node->above);
	return make_node(regions, *node);
}

/* Into the regions that start below the address, and the rest. */
static void split(struct regions *regions, struct node *tree, uint64_t address, struct node **low,
		  struct node **high)
{
	if (!tree) {
		*low = *high = NULL;
	} else if (tree->region.start < address) {
		*low = tree = to_change(regions, tree);
		split(regions, tree->above, address, &tree->above, high);
	} else {
		*high = tree = to_change(regions, tree);
		split(regions, tree->below, address, low, &tree->below);
	}
}

static struct node *join(struct regions *regions, struct node *low, struct node *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = to_change(regions, low);
		low->above = join(regions, low->above, high);
		return low;
	}
	high = to_change(regions, high);
	high->below = join(regions, low, high->below);
	return high;
}

struct regions *regions_create(size_t *node_count)
{
	return g_memdup2(&(struct regions){ NULL, node_count }, sizeof(struct regions));
}

struct regions *regions_copy(const struct regions *regions)
{
	share(regions->root);
	return g_memdup2(regions, sizeof(*regions));
}

void regions_destroy(struct regions *regions)
{
	release(regions, regions->root);
	g_free(regions);
}

const struct region *regions_find(const struct regions *regions, uint64_t address)
{
	const struct node *node = regions->root;

	while (node && (address < node->region.start || address >= node->region.end))
		node = address < node->region.start ? node->below : node->above;
	return node ? &node->region : NULL;
}

uint64_t regions_end(const struct regions *regions)
{
	const struct node *node = regions->root;

	while (node && node->above)
		node = node->above;
	return node ? node->region.end : 0;
}

void regions_add(struct regions *regions, const struct region *region)
{
	/* What is left of the old regions at its ends may be empty. */
	struct region before = *(regions_find(regions, region->start) ?: region);
	struct region after = *(regions_find(regions, region->end - 1) ?: region);
	const struct region *parts[] = { &before, region, &after };
	struct node *low, *covered, *high;

	before.end = region->start;
	after.file_offset += region->end - after.start;
	after.start = region->end;
	split(regions, regions->root, before.start, &low, &covered);
	split(regions, covered, region->end, &covered, &high);
	release(regions, covered);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		struct node part = { *parts[i], .priority = g_random_int() };

		if (part.region.start < part.region.end)
			low = join(regions, low, make_node(regions, part));
	}
	regions->root = join(regions, low, high);
}
