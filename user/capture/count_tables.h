/* The two generations of the tables that BPF sums samples in: swapping, emptying and growing. */
#pragma once

#include <glib.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "sampler.h"

struct sampler_bpf;
struct count_tables;

/* All that one generation held, but for its histograms and overflow. */
struct drained {
	uint32_t generation;
	int64_t since_us, until_us; /* when it was filled, by the monotonic clock */
	size_t count;
	size_t key_bytes;
	char *keys;
	struct count_value *values;
	size_t link_count;
	uint64_t *link_keys;
	struct path_link *links;
	struct cpu_totals totals;
};

void drained_clear(struct drained *drained);
typedef struct drained drained_tables;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(drained_tables, drained_clear)

/* What the arrays take for each possible CPU. */
size_t count_tables_bytes_per_cpu(bool with_latency);
/* Before the load, once the sampler's settings are filled in. */
void count_tables_configure(struct sampler_bpf *bpf, uint32_t cpus, bool with_latency);
/* After it. They start with room for `entries`, if limit_bytes allows. */
struct count_tables *count_tables_create(struct sampler_bpf *bpf, uint32_t entries,
					 size_t limit_bytes, GError **error);
void count_tables_destroy(struct count_tables *tables);

size_t count_tables_bytes(const struct count_tables *tables);
/* The one being filled. */
uint32_t count_tables_generation(const struct count_tables *tables);
/* Whether that is half full. */
bool count_tables_need_drain(const struct count_tables *tables);
/* All samples since the start. */
uint64_t count_tables_taken(const struct count_tables *tables);
/* An event's sums over all CPUs, since the start. */
struct event_seen count_tables_seen(const struct count_tables *tables, uint32_t event);

/*
 * Sends new samples to the other generation, waits until no CPU writes to this one, and empties it.
 * Its histograms and overflow are read next.
 */
bool count_tables_drain(struct count_tables *tables, struct drained *drained, GError **error);
/* Each moves the generation's sums out. `counts` is added to; false if there were none. */
bool count_tables_take_histogram(struct count_tables *tables, uint32_t generation, enum op op,
				 enum level level, uint64_t *counts);
struct count_sums count_tables_take_overflow(struct count_tables *tables, uint32_t index);
