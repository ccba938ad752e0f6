/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the current process's mappings by reading its maple tree.
 *
 * bpf_find_vma works once in a sample, and a copy kept by user space is late for a new process and
 * costs something for every mmap on the machine. The tree is always current. We take no lock, so
 * what we find is checked; a lookup that races with a change finds nothing.
 */
#pragma once

#include "core/state.h"

/* A node's address carries its type. */
#define NODE_TYPE(entry) ((entry) >> 3 & 0xf)
#define NODE_ADDRESS(entry) ((entry) & ~(NODE_BYTES - 1UL))
#define NODE_LEAF 1
#define NODE_BRANCH 2
#define NODE_BRANCH_WITH_GAPS 3
#define NODE_SLOTS 16
#define NODE_WITH_GAPS_SLOTS 10
#define TREE_MAX_HEIGHT 8

#define field_word(type, field) (bpf_core_field_offset(type, field) / 8)

/* A member of the structure whose first bytes were read into scratch->structure. */
#define structure_member(scratch, type, field)                                                     \
	((scratch)->structure[field_word(type, field) % (NODE_BYTES / 8)])

SHARED_INLINE uint64_t node_word(struct scratch *scratch, uint64_t index)
{
	return scratch->node[index % (NODE_BYTES / 8)];
}

/* Returns the slot that covers the address, and narrows node_last to that slot's end. */
VERIFIED_ONCE int node_find_slot(struct scratch *scratch, uint64_t address, uint32_t slots)
{
	if (!scratch)
		return 0;
	for (uint32_t slot = 0; slot < NODE_SLOTS - 1; slot++) {
		uint64_t last = node_word(scratch, field_word(struct maple_range_64, pivot) + slot);

		/* The slots in use end at the first pivot of zero. */
		if (slot + 1 >= slots || (slot && !last))
			return slot;
		if (last >= address) {
			scratch->node_last = last;
			return slot;
		}
	}
	return NODE_SLOTS - 1;
}

/* Reads the leaf that covers the address into scratch->node, and sets node_last. */
VERIFIED_ONCE int find_leaf(struct scratch *scratch, uint64_t address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t entry = (uint64_t)BPF_CORE_READ(task, mm, mm_mt.ma_root);

	if (!scratch)
		return false;
	scratch->node_last = ~0UL;
	for (int level = 0; level < TREE_MAX_HEIGHT; level++) {
		uint32_t type = NODE_TYPE(entry);

		if (read_kernel(&scratch->node, NODE_ADDRESS(entry)) != 0)
			return false;
		if (type == NODE_LEAF)
			return true;

		bool gaps = type == NODE_BRANCH_WITH_GAPS;
		uint32_t slot =
			node_find_slot(scratch, address, gaps ? NODE_WITH_GAPS_SLOTS : NODE_SLOTS);

		entry = node_word(scratch, slot + (gaps ? field_word(struct maple_arange_64, slot)
							: field_word(struct maple_range_64, slot)));
	}
	return false;
}

/* Fills scratch->mapping from a slot of the leaf. False if it holds no mapping of ours. */
VERIFIED_ONCE int read_leaf_slot(struct scratch *scratch, uint32_t slot)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!scratch)
		return false;

	uint64_t vma = node_word(scratch, field_word(struct maple_range_64, slot) + slot);
	uint32_t size = bpf_core_type_size(struct vm_area_struct);

	if ((int64_t)vma >= 0 ||
	    bpf_probe_read_kernel(scratch->structure, size < NODE_BYTES ? size : NODE_BYTES,
				  (void *)vma) != 0 ||
	    structure_member(scratch, struct vm_area_struct, vm_mm) != (uint64_t)task->mm)
		return false;
	scratch->mapping = (struct mapping){
		.start = structure_member(scratch, struct vm_area_struct, vm_start),
		.end = structure_member(scratch, struct vm_area_struct, vm_end),
		.flags = structure_member(scratch, struct vm_area_struct, vm_flags),
		.file_offset =
			structure_member(scratch, struct vm_area_struct, vm_pgoff) * PAGE_BYTES,
		.file = structure_member(scratch, struct vm_area_struct, vm_file),
	};
	return true;
}

/* Fills scratch->mapping with the one that holds the address. */
VERIFIED_ONCE int find_mapping(struct scratch *scratch, uint64_t address)
{
	return scratch && find_leaf(scratch, address) &&
	       read_leaf_slot(scratch, node_find_slot(scratch, address, NODE_SLOTS)) &&
	       scratch->mapping.start <= address && address < scratch->mapping.end;
}
