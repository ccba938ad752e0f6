/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Stores each call path once, under a hash of our own. */
#pragma once

#include "core/ring.h"
#include "stepper/walk.h"

/* A process chooses its own frames, but without this it cannot choose their keys. */
const volatile uint64_t path_seed;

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

#define STORED_LINK_SLOTS 256

struct path_writer {
	struct path_link link;
	uint64_t
		stored[STORED_LINK_SLOTS]; /* recent links: each a key, plus `drains` at the time */
};

PER_CONTEXT(path_writer)

/* A path that is being stored, from its outer end. */
struct partial_path {
	uint64_t key;	/* of the links so far */
	uint16_t next;	/* the frames before this one are still to go in */
	uint16_t first; /* except for those before this one */
	uint32_t drains;
};

VERIFIED_ONCE int fill_link(struct path_link *link, struct walk *walk, uint32_t next,
			    uint32_t first)
{
	if (!link || !walk)
		return 0;
	for (uint32_t i = 0; i < LINK_FRAMES; i++)
		link->frames[i] = next > first ? walk->frames[--next % STACK_MAX_FRAMES] : 0;
	return 0;
}

/* Adds the path's next link under this key. False if it is not in the table, and has no room. */
VERIFIED_ONCE int insert_link(uint32_t context, struct walk *walk, struct partial_path *path,
			      uint64_t key)
{
	struct path_writer *writer = path_writer_of(context);

	if (!writer || !path)
		return false;

	uint32_t generation = path->drains % GENERATIONS;
	void *table = bpf_map_lookup_elem(&paths, &(uint32_t){ generation });

	if (!table)
		return false;
	if (bpf_map_lookup_elem(table, &key))
		return true;
	writer->link.caller = path->key;
	fill_link(&writer->link, walk, path->next, path->first);

	int result = (int)bpf_map_update_elem(table, &key, &writer->link, BPF_NOEXIST);

	if (result == 0)
		note_insertion(&fill.paths[generation], control.path_capacity[generation],
			       generation);
	return result == 0 || result == -EEXIST;
}

VERIFIED_ONCE uint64_t next_link_key(struct walk *walk, struct partial_path *path)
{
	if (!walk || !path)
		return 0;

	uint64_t key = path->key ^ path_seed;
	uint32_t next = path->next, first = path->first;

	for (uint32_t i = 0; i < LINK_FRAMES && next - i > first; i++)
		key = hash_step(key, walk->frames[(next - i - 1) % STACK_MAX_FRAMES]);
	return key;
}

/* As a path's key: the table had no room. */
#define PATH_NO_ROOM 1

struct path_loop {
	struct path_writer *writer;
	struct walk *walk;
	struct partial_path path;
	uint32_t context;
};

static long store_link(uint32_t index, struct path_loop *loop)
{
	struct partial_path *path = &loop->path;
	uint64_t key = next_link_key(loop->walk, path);
	uint64_t *stored = &loop->writer->stored[key % STORED_LINK_SLOTS];

	if (*stored != key + path->drains) {
		if (!insert_link(loop->context, loop->walk, path, key)) {
			path->key = PATH_NO_ROOM;
			return 1;
		}
		*stored = key + path->drains;
	}
	path->key = key;
	path->next -= LINK_FRAMES;
	return 0;
}

/*
 * Stores the walk's frames but for the innermost `skipped`, in the generation that `drains` gives.
 * Returns their key, which is 0 if there are none, or PATH_NO_ROOM.
 */
VERIFIED_ONCE uint64_t store_path(uint32_t context, struct walk *walk, uint32_t skipped,
				  uint32_t drains)
{
	struct path_loop loop = {};

	loop.writer = path_writer_of(context);
	if (!loop.writer || !walk || walk->depth <= skipped)
		return 0;
	loop.walk = walk;
	loop.path = (struct partial_path){ 0, walk->depth, skipped, drains };
	loop.context = context;
	bpf_loop((walk->depth - skipped + LINK_FRAMES - 1) / LINK_FRAMES, store_link, &loop, 0);
	return loop.path.key;
}
