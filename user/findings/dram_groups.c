#include "findings/dram_groups.h"

#include "base/quantity.h"

/* Addresses are counted in pieces of this size, so that gaps between mappings do not count. */
#define PIECE_BYTES MIB
#define LOOP_BYTES 256
/* A run keeps ten, and a file may hold any number. */
#define MAX_LISTINGS_READ 100

struct tally {
	struct dram_group group;
	GHashTable *pieces;
	GHashTable *places; /* from a location to its cost, a double */
};

static guint tally_hash(const void *item)
{
	const struct dram_group *group = item;

	return g_direct_hash(group->subject) + group->kind;
}

static gboolean tally_equal(const void *one_item, const void *other_item)
{
	const struct dram_group *one = one_item, *other = other_item;

	return one->subject == other->subject && one->kind == other->kind &&
	       one->is_dense == other->is_dense;
}

static void tally_destroy(void *item)
{
	struct tally *tally = item;

	g_hash_table_unref(tally->group.fields);
	g_hash_table_unref(tally->pieces);
	g_hash_table_unref(tally->places);
	g_free(tally);
}

/* From a location to its instruction's struct traversal, where that is known. */
static GHashTable *index_traversals(const struct profile *profile)
{
	GHashTable *traversals = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < MIN(profile->listings->len, MAX_LISTINGS_READ); i++) {
		struct listing *listing = profile->listings->pdata[i];

		for (guint j = 0; j < profile->locations->len; j++) {
			struct location *location = profile->locations->pdata[j];
			ptrdiff_t index = location->module == listing->module
						  ? listing_find(listing, location->address)
						  : -1;

			if (index >= 0 && listing->instructions[index].traversal.kind)
				g_hash_table_insert(traversals, location,
						    &listing->instructions[index].traversal);
		}
	}
	return traversals;
}

static const char *subject_of(const struct sample_key *key, const struct layout *layout)
{
	const char *name = key->object ? key->object->name : NULL;

	if (layout)
		return layout->type;
	return name && (name[0] != '[' || !key->field) ? name : key->field;
}

static void count_sample(const struct inquiry *inquiry, struct tally *tally,
			 const struct sample *sample, struct traversal traversal)
{
	const struct sample_key *key = &sample->key;
	struct dram_group *group = &tally->group;
	void *location = key->stack ? (void *)key->stack->location : NULL;
	double *place_cost = g_hash_table_lookup(tally->places, location);
	double cost = inquiry_cost(inquiry, sample->values.weight, sample->values.latency_cycles);
	uint64_t samples = sample->values.samples;

	group->cost += cost;
	group->cost_by_kind[traversal.kind] += cost;
	group->samples += samples;
	group->scattered += key->flags & ACCESS_SCATTERED ? samples : 0;
	group->in_order += key->flags & ACCESS_IN_ORDER ? samples : 0;
	translation_add(&group->translation, inquiry->profile, sample);
	if (key->grain)
		g_hash_table_add(tally->pieces, GSIZE_TO_POINTER(key->address / PIECE_BYTES));
	group->bytes = g_hash_table_size(tally->pieces) * PIECE_BYTES;
	if (key->field) {
		size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(group->fields, key->field));

		g_hash_table_insert(group->fields, (void *)key->field,
				    GSIZE_TO_POINTER(before + samples));
	}
	if (!place_cost)
		g_hash_table_insert(tally->places, location, place_cost = g_new0(double, 1));
	*place_cost += cost;
	if (!group->example || *place_cost > group->example_cost) {
		group->example_cost = *place_cost;
		group->example = key;
		group->traversal = traversal;
	}
}

static void choose_kind(void *item, void *unused)
{
	struct dram_group *group = item;

	for (enum traversal_kind kind = 0; kind < TRAVERSAL_COUNT; kind++)
		if (2 * group->cost_by_kind[kind] > group->cost)
			group->kind = kind;
}

static int compare_groups(const void *one_item, const void *other_item)
{
	const struct dram_group *one = *(void *const *)one_item,
				*other = *(void *const *)other_item;

	return (one->cost < other->cost) - (one->cost > other->cost);
}

GPtrArray *dram_groups_find(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->profile;
	uint32_t line_bytes = profile->sizes.line_bytes;
	g_autoptr(GHashTable) traversals = index_traversals(profile);
	g_autoptr(GHashTable) known = g_hash_table_new(tally_hash, tally_equal);
	GPtrArray *groups = g_ptr_array_new_with_free_func(tally_destroy);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct sample_key *key = &sample->key;

		if (!inquiry_counts(inquiry, key) || !level_is_memory(key->level) || key->rival)
			continue;

		const struct traversal *found =
			key->stack ? g_hash_table_lookup(traversals, key->stack->location) : NULL;
		struct traversal traversal = found ? *found : (struct traversal){};
		const struct layout *layout = g_hash_table_lookup(inquiry->layouts, key->field);
		bool is_regular =
			traversal.kind == TRAVERSAL_STEP || traversal.kind == TRAVERSAL_STRIDE;
		struct tally wanted = { { subject_of(key, layout), layout,
					  is_regular ? traversal.kind : TRAVERSAL_UNKNOWN,
					  traversal.used_bytes > line_bytes / 2, line_bytes } };
		struct tally *tally = g_hash_table_lookup(known, &wanted);

		if (!tally) {
			tally = g_memdup2(&wanted, sizeof(wanted));
			tally->group.fields = g_hash_table_new(NULL, NULL);
			tally->pieces = g_hash_table_new(NULL, NULL);
			tally->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
			g_hash_table_add(known, tally);
			g_ptr_array_add(groups, tally);
		}
		count_sample(inquiry, tally, sample, traversal);
	}
	g_ptr_array_foreach(groups, choose_kind, NULL);
	g_ptr_array_sort(groups, compare_groups);
	return groups;
}

double dram_group_loop_cost(const struct inquiry *inquiry, const struct dram_group *group)
{
	const struct location *middle = group->example->stack->location;
	double cost = 0;

	for (guint i = 0; i < inquiry->profile->samples->len; i++) {
		const struct sample *sample = profile_sample(inquiry->profile, i);
		const struct stack *stack = sample->key.stack;

		if (stack && stack->location->module == middle->module &&
		    stack->location->address - middle->address + LOOP_BYTES / 2 < LOOP_BYTES &&
		    inquiry_counts(inquiry, &sample->key))
			cost += inquiry_cost(inquiry, sample->values.weight,
					     sample->values.latency_cycles);
	}
	return cost;
}
