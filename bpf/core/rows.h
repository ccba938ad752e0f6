/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds a frame's row in its file's unwind table, through a cache. */
#pragma once

#include "core/config.h"
#include "stack.h"

struct table_chunk {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint64_t);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, TABLE_CHUNKS);
	__type(key, uint32_t);
	__array(values, struct table_chunk);
} table_chunks SEC(".maps");

/* Shared by all CPUs, and written only on a miss. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct row_cache_entry);
} row_cache SEC(".maps");

struct table_port {
	void *chunk;
	uint32_t first_word;
};

SHARED_INLINE uint64_t table_word(struct table_port *table, uint32_t index)
{
	uint32_t key = table->first_word + index;
	uint64_t *word = bpf_map_lookup_elem(table->chunk, &key);

	return word ? *word : 0;
}

#include "stepper/search.h"

SHARED_INLINE volatile struct row_cache_entry *cached_row_of(uint64_t frame)
{
	uint32_t slot = (frame * 0x9e3779b97f4a7c15UL) >> 40 & config.row_cache_mask;

	return bpf_map_lookup_elem(&row_cache, &slot);
}

VERIFIED_ONCE uint64_t search_table(struct table_place *place, uint64_t frame)
{
	volatile struct row_cache_entry *cached = cached_row_of(frame);

	if (!place || !cached)
		return 0;

	struct table_port table = { bpf_map_lookup_elem(&table_chunks, &(uint32_t){ place->chunk }),
				    place->first_word };

	if (!table.chunk)
		return 0;

	uint64_t row =
		search_row(&table, place->first_page, place->page_count, FRAME_FILE_OFFSET(frame));

	cached->row = row;
	cached->frame_xor_row = frame ^ row;
	return row;
}

SHARED_INLINE bool find_cached_row(uint64_t frame, uint64_t *row)
{
	volatile struct row_cache_entry *cached = cached_row_of(frame);

	if (!cached)
		return false;
	*row = cached->row;
	return (cached->frame_xor_row ^ *row) == frame;
}

/* A row of 0 is of the kind UNWIND_NONE. */
SHARED_INLINE uint64_t find_row(struct table_place *place, uint64_t frame)
{
	uint64_t row;

	return find_cached_row(frame, &row) ? row : search_table(place, frame);
}
