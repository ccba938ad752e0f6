/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Stores each call path once, under a hash of our own. */
#pragma once

#include "lib/state.h"

struct path_table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint64_t));
	__uint(value_size, sizeof(struct path_link));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, GENERATIONS);
	__type(key, uint32_t);
	__array(values, struct path_table);
} paths SEC(".maps");

/* Asks for the tables to be emptied while half of their room is left. */
SHARED_INLINE void note_insertion(uint32_t *used, uint32_t capacity, uint32_t generation)
{
	uint32_t *requested = &fill.drain_requested[generation % GENERATIONS];

	if (__sync_fetch_and_add(used, 1) >= capacity / 2 && !*requested)
		*requested = send_id_notice(NOTICE_DRAIN, generation);
}

struct path_loop {
	struct scratch *scratch;
	void *table;
	uint32_t skipped;
	uint32_t generation;
};

/* Builds a link of scratch->walk in scratch->link, and its key in link_keys[index + 1]. */
VERIFIED_ONCE int build_link(struct scratch *scratch, uint32_t index, uint32_t skipped)
{
	if (!scratch || index >= MAX_LINKS)
		return 0;

	uint64_t key = scratch->link_keys[index];
	uint32_t position = scratch->walk.depth - index * LINK_FRAMES;

	__builtin_memset(&scratch->link, 0, sizeof(scratch->link));
	scratch->link.caller = key;
	for (uint32_t i = 0; i < LINK_FRAMES && position > skipped; i++) {
		scratch->link.frames[i] = scratch->walk.frames[--position % STACK_MAX_FRAMES];
		key = hash_step(key, scratch->link.frames[i]);
	}
	scratch->link_keys[index + 1] = key;
	scratch->word = key;
	return 0;
}

static long hash_link(uint32_t index, struct path_loop *loop)
{
	build_link(loop->scratch, index, loop->skipped);
	return 0;
}

/* Outer links go in first, so a link that is there has all its callers there. */
static long insert_link(uint32_t index, struct path_loop *loop)
{
	struct scratch *scratch = loop->scratch;
	uint32_t generation = loop->generation % GENERATIONS;

	build_link(scratch, index, loop->skipped);

	uint64_t key = scratch->word;

	if (bpf_map_lookup_elem(loop->table, &key))
		return 0;

	int result = (int)bpf_map_update_elem(loop->table, &key, &scratch->link, BPF_NOEXIST);

	if (result == 0)
		note_insertion(&fill.paths[generation], control.path_capacity[generation],
			       generation);
	else if (result != -EEXIST)
		scratch->word = 0;
	return !scratch->word;
}

/*
 * Stores the sample's scratch->walk but for the innermost `skipped`, and sets scratch->word to
 * their key, which is 0 if there are none. False if there is no room.
 */
VERIFIED_ONCE int store_path(uint32_t skipped, uint32_t generation)
{
	struct scratch *scratch = scratch_of(SCRATCH_SAMPLE);
	struct path_loop loop = { scratch, bpf_map_lookup_elem(&paths, &generation), skipped,
				  generation };

	if (!scratch || !loop.table)
		return false;
	scratch->word = 0;
	if (scratch->walk.depth <= skipped)
		return true;

	uint32_t links = (scratch->walk.depth - skipped + LINK_FRAMES - 1) / LINK_FRAMES;

	bpf_loop(links, hash_link, &loop, 0);

	uint64_t key = scratch->word;

	if (!bpf_map_lookup_elem(loop.table, &key))
		bpf_loop(links, insert_link, &loop, 0);
	return scratch->word != 0;
}
