/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sums the branch records of a sample. */
#pragma once

#include "branch_records.h"
#include "core/count.h"
#include "core/user_stack.h"

/* struct perf_branch_entry */
struct branch_record {
	uint64_t from, to;
	uint64_t flags;
};

#define BRANCH_MISPREDICTED 1

struct branch_walk {
	struct branch_record records[MAX_BRANCH_RECORDS]; /* newest first */
	struct count_key sample_key;
	uint64_t sample_weight;
	uint64_t last_target;
	uint32_t count;
	bool lacks_room;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct branch_walk);
} branch_walks SEC(".maps");

VERIFIED_ONCE uint64_t branch_frame(uint64_t address)
{
	struct sample *sample = sample_of(CONTEXT_SAMPLE);
	struct unwinder *unwinder = unwinder_of(CONTEXT_SAMPLE);
	uint64_t frame = 0;

	if (FRAME_IS_KERNEL(address))
		return address;
	/* Without a user stack, the cache is another process's. */
	if (sample && unwinder && sample->user_mode != USER_NONE)
		frame = find_frame(&unwinder->code, address);
	return frame ? frame : FRAME_OF_UNMAPPED(address);
}

/* False if its key is new, and branches have had their share of the table. */
SHARED_INLINE bool count_branch(struct sample *sample)
{
	uint32_t generation = sample->generation % GENERATIONS, slot = generation;
	void *table = bpf_map_lookup_elem(&counts, &slot);

	if (!branches_have_room(fill.counts[generation], control.count_capacity[generation]) &&
	    (!table || !bpf_map_lookup_elem(table, &sample->key)))
		return false;
	return count_under_key(CONTEXT_SAMPLE);
}

static long take_branch(uint32_t index, struct branch_walk **context)
{
	struct branch_walk *walk = *context;
	struct sample *sample = sample_of(CONTEXT_SAMPLE);
	const struct branch_record *record =
		&walk->records[(walk->count - 1 - index) % MAX_BRANCH_RECORDS];

	if (!sample)
		return 1;
	sample->key.user_path = walk->last_target;
	walk->last_target = 0;
	/* The CPU has had too few branches to fill it. */
	if (!record->from && !record->to)
		return 0;
	sample->key.leaf = branch_frame(record->from);
	sample->key.kernel_path = walk->last_target = branch_frame(record->to);
	sample->value.sums.weight = record->flags & BRANCH_MISPREDICTED;
	walk->lacks_room |= !count_branch(sample);
	return 0;
}

/* False if some found no room. Their keys are made in the place of the sample's, which is restored.
 */
SHARED_INLINE bool take_branches(struct bpf_perf_event_data *context, struct sample *sample)
{
	struct branch_walk *walk = bpf_map_lookup_elem(&branch_walks, &(uint32_t){ 0 });

	if (!walk)
		return true;

	long bytes = bpf_read_branch_records(context, walk->records, sizeof(walk->records), 0);

	if (bytes <= 0)
		return true;
	walk->count = (uint64_t)bytes / sizeof(struct branch_record);
	walk->last_target = 0;
	walk->lacks_room = false;
	walk->sample_key = sample->key;
	walk->sample_weight = sample->value.sums.weight;
	sample->key.stack_end = KEY_OF_BRANCH;
	sample->key.cpu_plus_one = 0;
	bpf_loop(walk->count, take_branch, &(struct branch_walk *){ walk }, 0);
	sample->key = walk->sample_key;
	sample->value.sums.weight = walk->sample_weight;
	return !walk->lacks_room;
}
