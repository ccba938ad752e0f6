#include "output/export/mappings.h"

static guint mapping_hash(const void *item)
{
	const struct export_mapping *mapping = item;

	return g_direct_hash(mapping->module) ^ mapping->bias ^ mapping->bias >> 32;
}

static gboolean mapping_equal(const void *one_item, const void *other_item)
{
	const struct export_mapping *one = one_item, *other = other_item;

	return one->module == other->module && one->bias == other->bias;
}

void export_mappings_init(struct export_mappings *mappings)
{
	mappings->set = g_hash_table_new(mapping_hash, mapping_equal);
	mappings->list = g_ptr_array_new_with_free_func(g_free);
}

void export_mappings_deinit(struct export_mappings *mappings)
{
	g_hash_table_unref(mappings->set);
	g_ptr_array_unref(mappings->list);
}

uint32_t export_mappings_add(struct export_mappings *mappings, const struct location *location)
{
	struct export_mapping wanted = { location->module, location->address - location->offset,
					 location->address,
					 MIN(location->address, UINT64_MAX - 1) + 1,
					 mappings->list->len + 1 };
	struct export_mapping *mapping = g_hash_table_lookup(mappings->set, &wanted);

	if (!mapping) {
		mapping = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(mappings->set, mapping);
		g_ptr_array_add(mappings->list, mapping);
	}
	mapping->start = MIN(mapping->start, wanted.start);
	mapping->limit = MAX(mapping->limit, wanted.limit);
	return mapping->id;
}
