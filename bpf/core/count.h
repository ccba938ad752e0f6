/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sums samples. As the table fills they lose detail, step by step; none is dropped. */
#pragma once

#include "core/paths.h"
#include "core/sample.h"
#include "degrade.h"

struct count_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct count_key));
	__uint(value_size, sizeof(struct count_value));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, GENERATIONS);
	__type(key, uint32_t);
	__array(values, struct count_table);
} counts SEC(".maps");

/* User space maps these: a map syscall would hide the samples that arrive during it. */
#define SHARED_ARRAY(name, element)                                                                \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__uint(max_entries, 1);                                                            \
		__type(key, uint32_t);                                                             \
		__type(value, element);                                                            \
	} name SEC(".maps")

SHARED_ARRAY(totals, struct cpu_totals);
SHARED_ARRAY(seen, struct cpu_seen);
SHARED_ARRAY(histograms, struct histogram);
SHARED_ARRAY(overflow, struct count_sums);

SHARED_INLINE struct cpu_totals *cpu_totals_of(const struct sample *sample)
{
	uint32_t index = bpf_get_smp_processor_id() * GENERATIONS + sample->generation;

	return bpf_map_lookup_elem(&totals, &index);
}

SHARED_INLINE struct sample_totals *totals_of(const struct sample *sample)
{
	struct cpu_totals *cpu = cpu_totals_of(sample);

	if (!cpu)
		return NULL;
	return is_memory_sample(sample) ? &cpu->of[1] : &cpu->of[0];
}

SHARED_INLINE void add_sums(struct count_sums *sum, const struct count_sums *part)
{
	__sync_fetch_and_add(&sum->samples, part->samples);
	__sync_fetch_and_add(&sum->weight, part->weight);
	if (part->latency_samples) {
		__sync_fetch_and_add(&sum->latency_cycles, part->latency_cycles);
		__sync_fetch_and_add(&sum->latency_samples, part->latency_samples);
	}
}

VERIFIED_ONCE int count_latency(struct sample *sample)
{
	if (!sample || !sample->value.sums.latency_samples ||
	    (sample->key.op != OP_LOAD && sample->key.op != OP_STORE))
		return 0;

	uint32_t index = HISTOGRAM_INDEX(bpf_get_smp_processor_id(), sample->generation,
					 sample->key.op, sample->key.level);
	struct histogram *histogram = bpf_map_lookup_elem(&histograms, &index);
	uint64_t bucket = latency_bucket(sample->value.sums.latency_cycles);

	opaque(bucket);
	if (histogram && bucket < LATENCY_BUCKETS)
		histogram->counts[bucket]++;
	return 0;
}

/* A cgroup is named while it exists. */
SHARED_INLINE void announce_cgroup(uint64_t id)
{
	if (announcement_due(MESSAGE_CGROUP, id) && !send_id_message(MESSAGE_CGROUP, id))
		announcement_failed(MESSAGE_CGROUP, id);
}

/*
 * Adds the context's sample under its key as that stands. False if it is new and has no room. It
 * finds the sample itself, as 6.1 takes no argument's memory as a map's key.
 */
VERIFIED_ONCE int count_under_key(uint32_t context)
{
	struct sample *sample = sample_of(context);

	if (!sample)
		return false;

	uint32_t generation = sample->generation % GENERATIONS;
	uint32_t slot = generation;
	void *table = bpf_map_lookup_elem(&counts, &slot);

	if (!table)
		return false;

	struct count_value *value = bpf_map_lookup_elem(table, &sample->key);

	if (!value) {
		uint32_t capacity = control.count_capacity[generation];

		if (!key_has_room(&sample->key, fill.counts[generation], capacity))
			return false;
		if (bpf_map_update_elem(table, &sample->key, &sample->value, BPF_NOEXIST) == 0) {
			note_insertion(&fill.counts[generation], capacity, generation);
			announce_cgroup(sample->key.cgroup);
			return true;
		}
		value = bpf_map_lookup_elem(table, &sample->key);
		if (!value)
			return false;
	}
	add_sums(&value->sums, &sample->value.sums);
	return true;
}

VERIFIED_ONCE int count_with_less_detail(struct sample *sample)
{
	return sample && key_degrade(&sample->key, config_sizes())
		       ? count_under_key(sample->context)
		       : -1;
}

VERIFIED_ONCE int count_sample(uint32_t context)
{
	struct sample *sample = sample_of(context);

	if (!sample)
		return 0;

	int counted = count_under_key(context);

	for (int step = DEGRADED_NOT; step < DEGRADED_NO_STACK && counted == 0; step++)
		counted = count_with_less_detail(sample);
	if (counted > 0)
		return 0;

	const struct count_key *key = &sample->key;
	uint32_t index = OVERFLOW_INDEX(key->event, sample->generation, key->op,
					key->level + key->state, key->flags & ACCESS_TLB_MISS);
	struct count_sums *sums = bpf_map_lookup_elem(&overflow, &index);

	if (sums)
		add_sums(sums, &sample->value.sums);
	return 0;
}
