/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Mappings, heap blocks and large variables, found by any address in them. See objects.h. */
#pragma once

#include "core/ring.h"

/* The most ranges that one unmapping takes out. Any that stay are hidden by newer ones. */
#define MAX_RANGES_CUT 64

const volatile struct object_config object_config;
struct object_fill object_fill;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct space);
} spaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct range_key);
	__type(value, struct range);
} ranges SEC(".maps");

#ifdef ARCH_NUMBERS_ADDRESS_SPACES

SHARED_INLINE bool note_space_id(uint64_t id)
{
	return true;
}

SHARED_INLINE uint64_t take_space_id(struct mm_struct *mm)
{
	return arch_address_space(mm);
}

#else

/*
 * The end of an address space may come in any task, and tells only its mm_struct. Unless that has
 * the id, this leads from its address to the id of its space. User space sizes it as `spaces`.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, uint64_t);
} space_ids SEC(".maps");

/* False if there is no room, or if the memory is that of another process which has a space. */
SHARED_INLINE bool note_space_id(uint64_t id)
{
	uint64_t mm = (uint64_t)bpf_get_current_task_btf()->mm;

	bpf_map_update_elem(&space_ids, &mm, &id, BPF_NOEXIST);

	uint64_t *noted = bpf_map_lookup_elem(&space_ids, &mm);

	return noted && *noted == id;
}

/* 0 if it has no space. */
SHARED_INLINE uint64_t take_space_id(struct mm_struct *mm)
{
	uint64_t key = (uint64_t)mm, *noted = bpf_map_lookup_elem(&space_ids, &key);
	uint64_t id = noted ? *noted : 0;

	if (noted)
		bpf_map_delete_elem(&space_ids, &key);
	return id;
}

#endif

SHARED_INLINE struct space *space_of(uint64_t id)
{
	return bpf_map_lookup_elem(&spaces, &id);
}

/* Gives the current process a space, unless it has one. */
VERIFIED_ONCE int space_add(void)
{
	uint64_t id = current_address_space();
	struct space empty = {};

	if (!space_of(id) && note_space_id(id))
		bpf_map_update_elem(&spaces, &id, &empty, BPF_NOEXIST);
	return 0;
}

SHARED_INLINE bool send_request(enum object_request request, uint32_t id)
{
	struct object_message message = { MESSAGE_OBJECT, request, id };

	return send_message(&message, sizeof(message));
}

/* Asks user space for something, once for each subject. */
VERIFIED_ONCE int request_once(uint32_t request, uint32_t id, uint64_t subject)
{
	if (announcement_due(MESSAGE_OBJECT, subject) && !send_request(request, id))
		announcement_failed(MESSAGE_OBJECT, subject);
	return 0;
}

struct range_search {
	uint64_t space;
	uint64_t address;
	uint64_t classes;
	uint32_t layer;
	struct range *found;
};

VERIFIED_ONCE int search_class(uint64_t space, uint32_t layer, uint32_t class, uint64_t address,
			       struct range *found)
{
	struct range_key key = { space, range_cell(layer, class, address) };

	for (int back = 0; found && back < 3; back++, key.cell--) {
		struct range *range = bpf_map_lookup_elem(&ranges, &key);

		if (range && range->start <= address && address < range->end &&
		    range->made_ns >= found->made_ns) {
			*found = *range;
			return true;
		}
	}
	return false;
}

/* Blocks never overlap, as each free is seen. Of mappings that do, the newest is the true one. */
static long search_next_class(uint32_t class, struct range_search *search)
{
	if (!(search->classes >> class & 1))
		return !(search->classes >> class);
	return search_class(search->space, search->layer, class, search->address, search->found) &&
	       search->layer == LAYER_BLOCKS;
}

VERIFIED_ONCE int range_find(uint64_t space_id, uint32_t layer, uint64_t address,
			     struct range *found)
{
	struct space *space = space_of(space_id);

	if (!space || !found)
		return false;

	struct range_search search = { space_id, address, space->classes[layer % LAYERS], layer,
				       found };

	*found = (struct range){};
	bpf_loop(RANGE_CLASSES, search_next_class, &search, 0);
	return found->end != 0;
}

/* These change the current process's ranges. */

VERIFIED_ONCE int range_add(uint32_t layer, struct range *range)
{
	uint64_t space_id = current_address_space();
	struct space *space = space_of(space_id);

	if (!range)
		return false;

	uint32_t class = range_class(range);
	struct range_key key = { space_id, range_cell(layer, class, range->start) };
	struct range value = *range; /* 6.1 takes no argument's memory as a map's value */

	if (!space || bpf_map_update_elem(&ranges, &key, &value, BPF_ANY) != 0) {
		__sync_fetch_and_add(&object_fill.untracked, 1);
		return false;
	}
	if (!(space->classes[layer % LAYERS] >> class & 1))
		__sync_fetch_and_or(&space->classes[layer % LAYERS], 1UL << class);
	__sync_fetch_and_add(&space->range_count, 1);
	return true;
}

VERIFIED_ONCE int range_remove(uint32_t layer, struct range *range)
{
	uint64_t space_id = current_address_space();
	struct space *space = space_of(space_id);

	if (!range || !space)
		return false;

	struct range_key key = { space_id, range_cell(layer, range_class(range), range->start) };

	if (bpf_map_delete_elem(&ranges, &key) == 0)
		__sync_fetch_and_add(&space->range_count, -1);
	return true;
}

/* Takes the addresses out of one mapping at either end of them. False if there is none. */
VERIFIED_ONCE int cut_one_mapping(uint64_t start, uint64_t end, uint64_t *next)
{
	uint64_t space_id = current_address_space();
	struct range range;

	__builtin_memset(&range, 0, sizeof(range));
	if (!next || *next >= end ||
	    (!range_find(space_id, LAYER_MAPPINGS, *next, &range) &&
	     !range_find(space_id, LAYER_MAPPINGS, end - 1, &range)))
		return false;

	uint64_t old_end = range.end;

	range_remove(LAYER_MAPPINGS, &range);
	if (range.start <= *next)
		*next = old_end;
	if (range.start < start) {
		range.end = start;
		range_add(LAYER_MAPPINGS, &range);
	}
	if (old_end > end) {
		range.start = end;
		range.end = old_end;
		range_add(LAYER_MAPPINGS, &range);
	}
	return true;
}

struct cut {
	uint64_t start, end, next;
};

static long cut_next_mapping(uint32_t step, struct cut *cut)
{
	return !cut_one_mapping(cut->start, cut->end, &cut->next);
}

VERIFIED_ONCE int cut_mappings(uint64_t start, uint64_t end)
{
	struct cut cut = { start, end, start };

	bpf_loop(MAX_RANGES_CUT, cut_next_mapping, &cut, 0);
	return 0;
}

SEC("?tp_btf/exit_mmap")
int BPF_PROG(on_space_end, struct mm_struct *mm)
{
	uint64_t id = take_space_id(mm);
	struct space *space = space_of(id);

	if (!space)
		return 0;

	uint64_t count = space->range_count, limit = object_config.range_capacity / 8;
	uint64_t before = __sync_fetch_and_add(&object_fill.orphans, count);

	bpf_map_delete_elem(&spaces, &id);
	if (before < limit && before + count >= limit)
		send_request(REQUEST_SWEEP, 0);
	return 0;
}

static long sweep_range(void *map, struct range_key *key, struct range *range, void *unused)
{
	if (!space_of(key->space))
		bpf_map_delete_elem(map, key);
	return 0;
}

/* User space runs this, so that no process pays at its exit for a walk of the whole table. */
SEC("?raw_tp")
int sweep_ranges(void *context)
{
	object_fill.orphans = 0;
	bpf_for_each_map_elem(&ranges, sweep_range, NULL, 0);
	return 0;
}
