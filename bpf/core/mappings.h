/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the current process's mappings by reading its maple tree.
 *
 * bpf_find_vma works once in a sample, and a copy kept by user space is late for a new process and
 * costs something for every mmap on the machine. The tree is always current. We take no lock, so
 * what we find is checked; a lookup that races with a change finds nothing.
 */
#pragma once

#include "core/config.h"

#define NODE_BYTES 256
#define NODE_WORDS (NODE_BYTES / 8)
/* A node's address carries its type. */
#define NODE_TYPE(entry) ((entry) >> 3 & 0xf)
#define NODE_ADDRESS(entry) ((entry) & ~(NODE_BYTES - 1UL))
#define NODE_LEAF 1
#define NODE_BRANCH_WITH_GAPS 3
#define NODE_SLOTS 16
#define NODE_WITH_GAPS_SLOTS 10
#define TREE_MAX_HEIGHT 8

/* A memory mapping of the current process. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t flags; /* VM_READ and the like */
	uint64_t file_offset;
	uint64_t file; /* the address of its struct file, or 0 */
};

/* A copy of a node of the tree, or of the start of a vm_area_struct. One read fetches it all. */
struct tree_node {
	uint64_t words[NODE_WORDS];
};

PER_CONTEXT(tree_node)

/* Word `index` of a member of the kernel's type. */
#define node_member(node, type, member, index)                                                     \
	((node)->words[(bpf_core_field_offset(type, member) / 8 + (index)) % NODE_WORDS])

/* The entry in the slot that covers the address. */
VERIFIED_ONCE uint64_t node_find_child(struct tree_node *node, uint64_t address, uint32_t type)
{
	uint32_t slots = type == NODE_BRANCH_WITH_GAPS ? NODE_WITH_GAPS_SLOTS : NODE_SLOTS, slot;

	if (!node)
		return 0;
	for (slot = 0; slot < NODE_SLOTS - 1; slot++) {
		uint64_t last = node_member(node, struct maple_range_64, pivot, slot);

		/* The slots in use end at the first pivot of zero. */
		if (slot + 1 >= slots || (slot && !last) || last >= address)
			break;
	}
	if (type == NODE_BRANCH_WITH_GAPS)
		return node_member(node, struct maple_arange_64, slot, slot);
	return node_member(node, struct maple_range_64, slot, slot);
}

/* The address of the vm_area_struct that the tree has for a user address, or 0. */
SHARED_INLINE uint64_t find_area(struct tree_node *node, struct mm_struct *mm, uint64_t address)
{
	uint64_t entry = (uint64_t)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int level = 0; level < TREE_MAX_HEIGHT; level++) {
		uint32_t type = NODE_TYPE(entry);

		if (read_kernel(node, NODE_ADDRESS(entry)) != 0)
			break;
		entry = node_find_child(node, address, type);
		if (type == NODE_LEAF)
			return (int64_t)entry < 0 ? entry : 0;
	}
	return 0;
}

/* Fills in the mapping that holds the address. False if there is none. */
VERIFIED_ONCE int find_mapping(uint32_t context, uint64_t address, struct mapping *mapping)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	struct tree_node *node = tree_node_of(context);

	if (!node || !mapping)
		return false;

	uint64_t area = find_area(node, mm, address);
	uint32_t size = bpf_core_type_size(struct vm_area_struct);

	if (!area ||
	    bpf_probe_read_kernel(node, size < NODE_BYTES ? size : NODE_BYTES, (void *)area) != 0 ||
	    node_member(node, struct vm_area_struct, vm_mm, 0) != (uint64_t)mm)
		return false;
	*mapping = (struct mapping){
		.start = node_member(node, struct vm_area_struct, vm_start, 0),
		.end = node_member(node, struct vm_area_struct, vm_end, 0),
		.flags = node_member(node, struct vm_area_struct, vm_flags, 0),
		.file_offset = node_member(node, struct vm_area_struct, vm_pgoff, 0) *
			       config.sizes.page_bytes,
		.file = node_member(node, struct vm_area_struct, vm_file, 0),
	};
	return mapping->start <= address && address < mapping->end;
}
