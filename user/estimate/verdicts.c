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

/* An access is in other data than a probe if it is this many times as far as the next probe is. */
#define MOST_SPACINGS 64
#define ALL_PAGES 0x1p52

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

/* The owner's entry for a page at that index, or NULL. The index may lie outside the array. */
static const struct entry *entry_at(const struct verdicts *verdicts, size_t index, uint64_t owner)
{
	if (index >= verdicts->count)
		return NULL;

	const struct entry *entry = &verdicts->entries[index];

	return entry->owner == owner && entry->page != ANY_PAGE ? entry : NULL;
}

static size_t first_not_before(const struct verdicts *verdicts, struct entry key)
{
	size_t low = 0, high = verdicts->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_entries(&verdicts->entries[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static double pages_between(const struct entry *a, const struct entry *b)
{
	return a && b ? (double)(MAX(a->page, b->page) - MIN(a->page, b->page)) : ALL_PAGES;
}

/* A probed page, as seen from that of an access. */
struct neighbour {
	const struct entry *entry; /* NULL if there is none */
	double distance;
	double spacing; /* from it to its owner's next probe */
};

static struct neighbour neighbour_at(const struct verdicts *verdicts, size_t index,
				     struct entry key)
{
	const struct entry *entry = entry_at(verdicts, index, key.owner);
	double below = pages_between(entry, entry_at(verdicts, index - 1, key.owner));
	double above = pages_between(entry, entry_at(verdicts, index + 1, key.owner));
	bool is_repeated = entry && entry->verdict.cache + entry->verdict.dram > 1;

	return (struct neighbour){ entry, pages_between(entry, &key),
				   is_repeated ? 1 : MIN(below, above) };
}

/*
 * How likely the data that it was probed in is to have a sample so far from it. That is the density
 * of a gap between random points, when one other gap is known.
 */
static double likelihood(struct neighbour neighbour)
{
	double span = neighbour.spacing + neighbour.distance;

	return neighbour.entry ? neighbour.spacing / (span * span) : 0;
}

/*
 * The nearer neighbour may be in other data. The probes of a small, hot table lie close together,
 * so they say little about the large table beside it, however far that one's next probe is.
 */
static struct neighbour find_likeliest(const struct verdicts *verdicts, struct entry key)
{
	size_t index = first_not_before(verdicts, key);
	struct neighbour below = neighbour_at(verdicts, index - 1, key);
	struct neighbour above = neighbour_at(verdicts, index, key);

	return above.distance == 0 || likelihood(above) > likelihood(below) ? above : below;
}

static struct verdict find_sum(const struct verdicts *verdicts, uint32_t pid, uint32_t instruction)
{
	struct entry key = entry_for(pid, instruction, ANY_PAGE);
	const struct entry *sum =
		bsearch(&key, verdicts->entries, verdicts->count, sizeof(key), compare_entries);

	return sum ? sum->verdict : (struct verdict){};
}

struct verdict verdicts_find(const struct verdicts *verdicts, uint32_t pid, uint32_t instruction,
			     uint64_t address)
{
	uint64_t page = address / page_bytes();

	if (page == ANY_PAGE)
		return find_sum(verdicts, pid, instruction);

	struct neighbour own = find_likeliest(verdicts, entry_for(pid, instruction, page));
	struct neighbour any = find_likeliest(verdicts, entry_for(pid, ANY_INSTRUCTION, page));

	if (own.distance == 0)
		return own.entry->verdict;
	if (any.distance == 0)
		return any.entry->verdict;
	if (!own.entry)
		return (struct verdict){};

	bool is_elsewhere = own.distance > MOST_SPACINGS * own.spacing;

	return (is_elsewhere && likelihood(any) > likelihood(own) ? any : own).entry->verdict;
}
