/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Stores each call path once, under a hash of our own. */
#pragma once

#include "core/state.h"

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
		*requested = send_id_message(MESSAGE_DRAIN, generation);
}

struct path_loop {
	struct scratch *scratch;
	uint32_t skipped;
	uint32_t drains;
};

/* Builds in scratch->link the frames that lie inside of `position`. */
VERIFIED_ONCE int build_link(struct scratch *scratch, uint64_t caller, uint32_t position,
			     uint32_t skipped)
{
	if (!scratch)
		return 0;
	scratch->link.caller = caller;
	for (uint32_t i = 0; i < LINK_FRAMES; i++)
		scratch->link.frames[i] =
			position > skipped ? scratch->walk.frames[--position % STACK_MAX_FRAMES]
					   : 0;
	return 0;
}

/* Returns false if the link is not in the table, and has no room. */
VERIFIED_ONCE int insert_link(uint64_t key, uint32_t position, uint32_t skipped, uint32_t drains)
{
	struct scratch *scratch = scratch_of(SCRATCH_SAMPLE);
	uint32_t generation = drains % GENERATIONS;
	void *table = bpf_map_lookup_elem(&paths, &(uint32_t){ generation });

	if (!scratch || !table)
		return false;
	if (bpf_map_lookup_elem(table, &key))
		return true;
	build_link(scratch, scratch->word, position, skipped);

	int result = (int)bpf_map_update_elem(table, &key, &scratch->link, BPF_NOEXIST);

	if (result == 0)
		note_insertion(&fill.paths[generation], control.path_capacity[generation],
			       generation);
	return result == 0 || result == -EEXIST;
}

/* Moves scratch->word on to the key of the next link. Outer links go in first. */
static long store_link(uint32_t index, struct path_loop *loop)
{
	struct scratch *scratch = loop->scratch;
	uint32_t position = scratch->walk.depth - index * LINK_FRAMES;
	uint64_t key = scratch->word;

	for (uint32_t i = 0; i < LINK_FRAMES && position - i > loop->skipped; i++)
		key = hash_step(key, scratch->walk.frames[(position - i - 1) % STACK_MAX_FRAMES]);

	uint64_t *stored = &scratch->stored_links[key % STORED_LINK_SLOTS];

	if (*stored != key + loop->drains) {
		if (!insert_link(key, position, loop->skipped, loop->drains)) {
			scratch->word = 0;
			return 1;
		}
		*stored = key + loop->drains;
	}
	scratch->word = key;
	return 0;
}

/*
 * Stores scratch->walk but for the innermost `skipped`, and sets scratch->word to their key, which
 * is 0 if there are none. False if there is no room.
 */
VERIFIED_ONCE int store_path(struct scratch *scratch, uint32_t skipped, uint32_t drains)
{
	struct path_loop loop = { scratch, skipped, drains };

	if (!scratch)
		return false;
	scratch->word = 0;
	if (scratch->walk.depth <= skipped)
		return true;
	bpf_loop((scratch->walk.depth - skipped + LINK_FRAMES - 1) / LINK_FRAMES, store_link, &loop,
		 0);
	return scratch->word != 0;
}
