#include "capture/count_tables.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/random.h"
#include "capture/budget.h"
#include "capture/skeleton.h"
#include "sys/bpf_loader.h"

/* A table that fills sooner than this is made larger. */
#define QUICK_FILL_US G_USEC_PER_SEC
#define GROWTH 4

/* A hash in a slot of an array of maps. */
struct table {
	const char *name;
	int outer_fd;
	int fd;
	uint32_t key_bytes;
	uint32_t value_bytes;
	uint32_t *capacity; /* these two are BPF's variables */
	uint32_t *used;
};

struct shared_array {
	void *data;
	size_t bytes;
};

struct count_tables {
	struct sampler_bpf *bpf;
	uint32_t cpus;
	size_t limit_bytes;
	int64_t swapped_at_us;
	uint64_t drained_samples;
	struct table counts[GENERATIONS];
	struct table paths[GENERATIONS];
	struct shared_array totals, seen, histograms, overflow;
};

void drained_clear(struct drained *drained)
{
	g_free(drained->keys);
	g_free(drained->values);
	g_free(drained->link_keys);
	g_free(drained->links);
}

size_t count_tables_bytes_per_cpu(bool with_latency)
{
	return sizeof(struct cpu_seen) +
	       GENERATIONS * (sizeof(struct cpu_totals) +
			      (with_latency ? HISTOGRAMS * sizeof(struct histogram) : 0));
}

static uint32_t key_bytes_of(const struct sampler_bpf *bpf)
{
	return bpf->rodata->config.memory ? sizeof(struct count_key) : STACK_KEY_BYTES;
}

void count_tables_configure(struct sampler_bpf *bpf, uint32_t cpus, bool with_latency)
{
	bpf->rodata->path_seed = random_seed();
	bpf_map__set_key_size(bpf_map__inner_map(bpf->maps.counts), key_bytes_of(bpf));
	bpf_map__set_max_entries(bpf->maps.totals, cpus * GENERATIONS);
	bpf_map__set_max_entries(bpf->maps.seen, cpus);
	if (with_latency)
		bpf_map__set_max_entries(bpf->maps.histograms, cpus * GENERATIONS * HISTOGRAMS);
	bpf_map__set_max_entries(bpf->maps.overflow,
				 bpf->rodata->config.event_count * GENERATIONS * OVERFLOW_SLOTS);
}

static size_t table_bytes(const struct table *table, uint64_t entries)
{
	return entries * hash_entry_bytes(table->key_bytes, table->value_bytes);
}

size_t count_tables_bytes(const struct count_tables *tables)
{
	size_t bytes = tables->overflow.bytes;

	for (int i = 0; i < GENERATIONS; i++)
		bytes += table_bytes(&tables->counts[i], *tables->counts[i].capacity) +
			 table_bytes(&tables->paths[i], *tables->paths[i].capacity);
	return bytes;
}

/* This returns only when every BPF program that was running has finished. */
static bool install(const struct table *table, uint32_t generation)
{
	return bpf_map_update_elem(table->outer_fd, &generation, &table->fd, BPF_ANY) == 0;
}

/* The table must be empty and idle. On failure it stays as it is. */
static bool replace(struct table *table, uint32_t generation, uint32_t entries)
{
	struct table new = *table;

	new.fd = bpf_map_create(BPF_MAP_TYPE_HASH, table->name, table->key_bytes,
				table->value_bytes, entries, NULL);
	if (new.fd < 0 || !install(&new, generation)) {
		close_fd(&new.fd);
		return false;
	}
	close_fd(&table->fd);
	table->fd = new.fd;
	*table->capacity = entries;
	return true;
}

/* A quarter of the limit for each of the four tables, or half if there are no paths. */
static uint32_t most_entries(const struct count_tables *tables, const struct table *table)
{
	size_t share =
		tables->limit_bytes / GENERATIONS / (1 + tables->bpf->rodata->config.callers);

	return MIN(share / table_bytes(table, 1), 1 << 24);
}

static bool map_array(struct shared_array *array, const struct bpf_map *map)
{
	array->bytes = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	array->data = bpf_loader_map_array(bpf_map__fd(map), array->bytes);
	return array->data;
}

static bool create_maps(struct count_tables *tables, uint32_t entries)
{
	struct sampler_bpf *bpf = tables->bpf;

	for (int i = 0; i < GENERATIONS; i++) {
		struct table *counts = &tables->counts[i], *paths = &tables->paths[i];

		if (!replace(counts, i, MIN(entries, most_entries(tables, counts))) ||
		    (bpf->rodata->config.callers &&
		     !replace(paths, i, MIN(entries, most_entries(tables, paths)))))
			return false;
	}
	return map_array(&tables->totals, bpf->maps.totals) &&
	       map_array(&tables->seen, bpf->maps.seen) &&
	       map_array(&tables->histograms, bpf->maps.histograms) &&
	       map_array(&tables->overflow, bpf->maps.overflow);
}

struct count_tables *count_tables_create(struct sampler_bpf *bpf, uint32_t entries,
					 size_t limit_bytes, GError **error)
{
	struct count_tables *tables = g_new0(struct count_tables, 1);

	tables->bpf = bpf;
	tables->cpus = bpf_map__max_entries(bpf->maps.seen);
	tables->limit_bytes = limit_bytes;
	tables->swapped_at_us = g_get_monotonic_time();
	for (int i = 0; i < GENERATIONS; i++) {
		tables->counts[i] = (struct table){
			.name = "counts",
			.outer_fd = bpf_map__fd(bpf->maps.counts),
			.fd = -1,
			.key_bytes = key_bytes_of(bpf),
			.value_bytes = sizeof(struct count_value),
			.capacity = &bpf->bss->control.count_capacity[i],
			.used = &bpf->bss->fill.counts[i],
		};
		tables->paths[i] = (struct table){
			.name = "paths",
			.outer_fd = bpf_map__fd(bpf->maps.paths),
			.fd = -1,
			.key_bytes = sizeof(uint64_t),
			.value_bytes = sizeof(struct path_link),
			.capacity = &bpf->bss->control.path_capacity[i],
			.used = &bpf->bss->fill.paths[i],
		};
	}
	if (!create_maps(tables, entries)) {
		error_errno(error, "cannot make the BPF tables");
		g_clear_pointer(&tables, count_tables_destroy);
	}
	return tables;
}

void count_tables_destroy(struct count_tables *tables)
{
	struct shared_array arrays[] = { tables->totals, tables->seen, tables->histograms,
					 tables->overflow };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		if (arrays[i].data)
			munmap(arrays[i].data, arrays[i].bytes);
	for (int i = 0; i < GENERATIONS; i++) {
		close_fd(&tables->counts[i].fd);
		close_fd(&tables->paths[i].fd);
	}
	g_free(tables);
}

static bool is_half_full(const struct table *table)
{
	return *table->used > *table->capacity / 2;
}

uint32_t count_tables_generation(const struct count_tables *tables)
{
	return tables->bpf->bss->control.drains % GENERATIONS;
}

bool count_tables_need_drain(const struct count_tables *tables)
{
	uint32_t generation = count_tables_generation(tables);

	return is_half_full(&tables->counts[generation]) ||
	       is_half_full(&tables->paths[generation]);
}

static struct cpu_totals *totals_of(const struct count_tables *tables, uint32_t cpu,
				    uint32_t generation)
{
	return (struct cpu_totals *)tables->totals.data + cpu * GENERATIONS + generation;
}

uint64_t count_tables_taken(const struct count_tables *tables)
{
	uint64_t taken = tables->drained_samples;

	for (uint32_t cpu = 0; cpu < tables->cpus; cpu++) {
		const struct cpu_totals *totals =
			totals_of(tables, cpu, count_tables_generation(tables));

		taken += totals->of[0].taken + totals->of[1].taken;
	}
	return taken;
}

struct event_seen count_tables_seen(const struct count_tables *tables, uint32_t event)
{
	const struct cpu_seen *seen = tables->seen.data;
	struct event_seen sum = {};

	for (uint32_t cpu = 0; cpu < tables->cpus; cpu++) {
		const struct event_seen *one = &seen[cpu].events[event];

		sum.weight += one->weight;
		sum.samples += one->samples;
		sum.taken += one->taken;
		sum.target_weight += one->target_weight;
		sum.throttled.times += one->throttled.times;
		sum.throttled.samples += one->throttled.samples;
		sum.throttled.running_ns += one->throttled.running_ns;
		sum.throttled.stopped_ns += one->throttled.stopped_ns;
	}
	return sum;
}

static bool empty_table(struct table *table, void **keys, void **values, size_t *count)
{
	uint32_t wanted = *table->used;
	uint32_t position;

	if (!wanted)
		return true;
	*keys = g_malloc_n(wanted, table->key_bytes);
	*values = g_malloc_n(wanted, table->value_bytes);

	/* ENOENT marks the end, and comes with the data. */
	int result = bpf_map_lookup_and_delete_batch(table->fd, NULL, &position, *keys, *values,
						     &wanted, NULL);

	*count = wanted;
	*table->used = 0;
	return result == 0 || result == -ENOENT;
}

/* The other generation will see the same load, and grows in its turn. */
static void grow_if_pressed(struct count_tables *tables, struct table *table, uint32_t generation,
			    size_t count)
{
	uint32_t entries = MIN((uint64_t)*table->capacity * GROWTH, most_entries(tables, table));

	if (count > *table->capacity / 2 && entries > *table->capacity)
		replace(table, generation, entries);
}

static struct cpu_totals take_totals(struct count_tables *tables, uint32_t generation)
{
	struct cpu_totals sum = {};

	for (uint32_t cpu = 0; cpu < tables->cpus; cpu++) {
		struct cpu_totals *totals = totals_of(tables, cpu, generation);

		for (size_t i = 0; i < G_N_ELEMENTS(sum.of); i++) {
			sum.of[i].taken += totals->of[i].taken;
			sum.of[i].filtered += totals->of[i].filtered;
			sum.of[i].copied += totals->of[i].copied;
			sum.of[i].in_guest += totals->of[i].in_guest;
			sum.of[i].short_of_branches += totals->of[i].short_of_branches;
			tables->drained_samples += totals->of[i].taken;
		}
		sum.reused_stack_ns += totals->reused_stack_ns;
		*totals = (struct cpu_totals){};
	}
	return sum;
}

bool count_tables_drain(struct count_tables *tables, struct drained *drained, GError **error)
{
	uint32_t old = count_tables_generation(tables);
	struct table *counts = &tables->counts[old], *paths = &tables->paths[old];
	int64_t now_us = g_get_monotonic_time();

	__atomic_add_fetch(&tables->bpf->bss->control.drains, 1, __ATOMIC_SEQ_CST);
	*drained = (struct drained){ .generation = old, .key_bytes = counts->key_bytes };
	if (!install(counts, old) ||
	    !empty_table(counts, (void **)&drained->keys, (void **)&drained->values,
			 &drained->count) ||
	    !empty_table(paths, (void **)&drained->link_keys, (void **)&drained->links,
			 &drained->link_count))
		return error_errno(error, "cannot read the BPF tables");
	drained->since_us = tables->swapped_at_us;
	drained->until_us = g_get_monotonic_time();
	drained->totals = take_totals(tables, old);
	tables->bpf->bss->fill.drain_requested[old] = false;
	if (now_us - tables->swapped_at_us < QUICK_FILL_US) {
		grow_if_pressed(tables, counts, old, drained->count);
		grow_if_pressed(tables, paths, old, drained->link_count);
	}
	tables->swapped_at_us = now_us;
	return true;
}

bool count_tables_take_histogram(struct count_tables *tables, uint32_t generation, enum op op,
				 enum level level, uint64_t *counts)
{
	struct histogram *histograms = tables->histograms.data;
	bool any = false;

	if (tables->histograms.bytes == sizeof(*histograms))
		return false;
	for (uint32_t cpu = 0; cpu < tables->cpus; cpu++) {
		uint32_t *own = histograms[HISTOGRAM_INDEX(cpu, generation, op, level)].counts;

		for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
			if (own[bucket]) {
				counts[bucket] += own[bucket];
				own[bucket] = 0;
				any = true;
			}
		}
	}
	return any;
}

struct count_sums count_tables_take_overflow(struct count_tables *tables, uint32_t index)
{
	struct count_sums *slot = (struct count_sums *)tables->overflow.data + index;
	struct count_sums sums = *slot;

	*slot = (struct count_sums){};
	return sums;
}
