#include "estimate/verdicts.h"

#include <stdlib.h>

#include "base/page.h"

/* Each probe is also entered under these, which no real access has. */
#define ANY_INSTRUCTION UINT32_MAX
#define ANY_PAGE 0

/*
 * Once a program has moved on, even its hottest lines drift to DRAM. So an instruction that has
 * this many probes from moments when it was running uses no others. Nor does a piece of its data
 * that has so many from moments when it was reading that piece.
 */
#define ENOUGH_IN_PHASE 4

struct entry {
	uint64_t owner; /* the process and the instruction */
	uint64_t page;
	struct verdict verdict;
};

struct verdicts {
	struct walk_times *walks;
	size_t count;
	struct entry entries[]; /* sorted, each key once */
};

static struct entry entry_for(uint32_t pid, uint32_t instruction, uint64_t page)
{
	return (struct entry){ .owner = (uint64_t)pid << 32 | instruction, .page = page };
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->owner != b->owner)
		return a->owner < b->owner ? -1 : 1;
	return (a->page > b->page) - (a->page < b->page);
}

static void merge_equal_entries(struct verdicts *verdicts)
{
	struct entry *entries = verdicts->entries;
	size_t kept = 0;

	qsort(entries, verdicts->count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < verdicts->count; i++) {
		if (kept && compare_entries(&entries[kept - 1], &entries[i]) == 0) {
			entries[kept - 1].verdict.cache += entries[i].verdict.cache;
			entries[kept - 1].verdict.dram += entries[i].verdict.dram;
		} else {
			entries[kept++] = entries[i];
		}
	}
	verdicts->count = kept;
}

/* A key for the probes that can be in this phase with the given one. */
static void *phase_key(const struct probe *probe, enum probe_phase phase)
{
	uint64_t piece = phase == PHASE_SAME_DATA ? probe->address / PHASE_NEAR_BYTES + 1 : 0;

	return GSIZE_TO_POINTER(
		hash_step(hash_step(0, entry_for(probe->pid, probe->instruction, 0).owner), piece));
}

static size_t count_of(GHashTable *counts, void *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
}

static GHashTable *count_in_phase(const struct probe *probes, size_t count)
{
	GHashTable *counts = g_hash_table_new(NULL, NULL);

	for (const struct probe *probe = probes; probe < probes + count; probe++)
		for (enum probe_phase phase = PHASE_SAME_CODE; phase <= probe->phase; phase++)
			g_hash_table_insert(
				counts, phase_key(probe, phase),
				GSIZE_TO_POINTER(count_of(counts, phase_key(probe, phase)) + 1));
	return counts;
}

static bool has_better_ones(GHashTable *in_phase, const struct probe *probe)
{
	return probe->phase < PHASE_SAME_DATA &&
	       count_of(in_phase, phase_key(probe, probe->phase + 1)) >= ENOUGH_IN_PHASE;
}

struct verdicts *verdicts_create(const struct probe *probes, size_t count,
				 const struct probe_scale *scale)
{
	struct verdicts *verdicts = g_malloc(sizeof(*verdicts) + 3 * count * sizeof(struct entry));
	g_autoptr(GHashTable) in_phase = count_in_phase(probes, count);

	verdicts->walks = walk_times_create();
	verdicts->count = 0;
	for (const struct probe *probe = probes; probe < probes + count; probe++) {
		enum level level = probe_scale_level(scale, probe->extra_ns);
		uint64_t page = probe->address / page_bytes();
		const struct entry keys[] = { entry_for(probe->pid, probe->instruction, page),
					      entry_for(probe->pid, ANY_INSTRUCTION, page),
					      entry_for(probe->pid, probe->instruction, ANY_PAGE) };

		if (!probe->address || level == LEVEL_UNKNOWN || has_better_ones(in_phase, probe))
			continue;
		if (level == LEVEL_DRAM)
			walk_times_add(verdicts->walks, probe, scale);
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
			struct entry *entry = &verdicts->entries[verdicts->count++];

			*entry = keys[i];
			entry->verdict =
				(struct verdict){ level == LEVEL_CACHE, level == LEVEL_DRAM };
		}
	}
	merge_equal_entries(verdicts);
	return g_realloc(verdicts, sizeof(*verdicts) + verdicts->count * sizeof(struct entry));
}

void verdicts_destroy(struct verdicts *verdicts)
{
	if (verdicts)
		walk_times_destroy(verdicts->walks);
	g_free(verdicts);
}

const struct walk_times *verdicts_walk_times(const struct verdicts *verdicts)
{
	return verdicts->walks;
}

/* The owner's entry whose page is nearest to the key's, or NULL. */
static const struct entry *find_nearest(const struct verdicts *verdicts, struct entry key)
{
	const struct entry *below = NULL, *above = NULL;
	size_t low = 0, high = verdicts->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_entries(&verdicts->entries[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < verdicts->count && verdicts->entries[low].owner == key.owner)
		above = &verdicts->entries[low];
	if (low > 0 && verdicts->entries[low - 1].owner == key.owner &&
	    verdicts->entries[low - 1].page != ANY_PAGE)
		below = &verdicts->entries[low - 1];
	return !below || (above && above->page - key.page < key.page - below->page) ? above : below;
}

struct verdict verdicts_find(const struct verdicts *verdicts, uint32_t pid, uint32_t instruction,
			     uint64_t address)
{
	uint64_t page = address / page_bytes();
	const struct entry *own = find_nearest(verdicts, entry_for(pid, instruction, page));
	const struct entry *any = find_nearest(verdicts, entry_for(pid, ANY_INSTRUCTION, page));

	if (own && own->page == page)
		return own->verdict;
	if (any && any->page == page)
		return any->verdict;
	return own ? own->verdict : (struct verdict){};
}
