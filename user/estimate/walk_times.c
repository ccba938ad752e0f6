#include "estimate/walk_times.h"

#include <glib.h>

/* One probe's walk is the difference of two reads, each of which varies by a DRAM read or so. */
#define LEAST_PROBES 16
/* A walk under a hypervisor reads up to 24 entries, of which few miss. More was an interruption. */
#define MOST_DRAM_READS 12
#define REGION_BYTES (256UL << 20)

enum pooling {
	BY_INSTRUCTION,
	BY_REGION,
	POOLINGS,
};

struct pool {
	uint32_t probes;
	uint32_t alone; /* with no sign that their page was in use already */
	int64_t walk_ns, data_ns;
};

struct walk_times {
	GHashTable *pools;
};

struct walk_times *walk_times_create(void)
{
	struct walk_times *walks = g_new(struct walk_times, 1);

	walks->pools = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return walks;
}

void walk_times_destroy(struct walk_times *walks)
{
	g_hash_table_unref(walks->pools);
	g_free(walks);
}

static void *key_of(const struct probe *probe, enum pooling pooling)
{
	uint64_t owner = (uint64_t)probe->pid << 2 | pooling << 1 | probe->on_huge_page;

	return GSIZE_TO_POINTER(
		hash_step(hash_step(0, owner), pooling == BY_REGION ? probe->address / REGION_BYTES
								    : probe->instruction));
}

void walk_times_add(struct walk_times *walks, const struct probe *probe,
		    const struct probe_scale *scale)
{
	enum level neighbour = probe_scale_level(scale, probe->neighbour_ns);

	if (neighbour == LEVEL_UNKNOWN ||
	    MAX(ABS(probe->walk_ns), probe->extra_ns) > MOST_DRAM_READS * scale->dram_ns)
		return;
	for (enum pooling pooling = 0; pooling < POOLINGS; pooling++) {
		struct pool *pool = g_hash_table_lookup(walks->pools, key_of(probe, pooling));

		if (!pool) {
			pool = g_new0(struct pool, 1);
			g_hash_table_insert(walks->pools, key_of(probe, pooling), pool);
		}
		pool->probes++;
		pool->alone += neighbour == LEVEL_DRAM;
		pool->walk_ns += probe->walk_ns;
		pool->data_ns += probe->extra_ns;
	}
}

bool walk_times_share(const struct walk_times *walks, const struct probe *access,
		      struct miss_shares *shares)
{
	for (enum pooling pooling = 0; pooling < POOLINGS; pooling++) {
		const struct pool *pool =
			g_hash_table_lookup(walks->pools, key_of(access, pooling));

		if (!pool || pool->probes < LEAST_PROBES)
			continue;

		double walk_ns = (double)MAX(pool->walk_ns, 0);

		shares->scattered = (double)pool->alone / pool->probes;
		shares->walking = walk_ns / (walk_ns + (double)pool->data_ns);
		return true;
	}
	return false;
}
