/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the current page tables, which no other CPU frees during an interrupt. Their depth and
 * their places depend on the kernel's build and boot, and it exports neither. So each possibility
 * is tried once, until a walk comes to an address that is known.
 */
#pragma once

#include "task.h"
#include <estimate.h>

#define ENTRY_VALID 1UL
#define ENTRY_IS_NO_BLOCK 2UL
/* Linux numbers the kinds of memory so that only 0 and 1, with tags, are cached. */
#define ENTRY_UNCACHED 0x18UL
#define ENTRY_ADDRESS 0xffffffffffffUL
#define MOST_LEVELS 5
#define MOST_TOP_BITS 13
/* The direct map is the lower half of the kernel's addresses, but never ends below this. */
#define LOWEST_DIRECT_MAP_END 0xffff800000000000UL
/* With 16 KiB pages; the others need a multiple. */
#define DIRECT_MAP_ALIGNMENT (32UL << 20)
/* The kernel's top table is followed only by padding up to this, and then by its boot code. */
#define SEGMENT_ALIGNMENT (64UL << 10)

/* Devices are mapped beyond the direct map, so a wrong entry cannot lead to one. */
SHARED_INLINE bool read_physical(const struct page_tables *tables, uint64_t physical, void *to,
				 uint32_t bytes)
{
	uint64_t address = tables->direct_map + physical;

	return IS_KERNEL_ADDRESS(address) && address < tables->direct_map_end &&
	       bpf_probe_read_kernel(to, bytes, (void *)address) == 0;
}

SHARED_INLINE uint64_t user_top_page_table(void)
{
	return (uint64_t)BPF_CORE_READ(bpf_get_current_task_btf(), mm, pgd);
}

SHARED_INLINE bool arch_find_page(const struct page_tables *tables, uint64_t address,
				  struct page_entry *page)
{
	uint64_t page_bytes = 1UL << tables->page_shift, shift = tables->top_shift, entry = 0;
	uint64_t top = user_top_page_table(), index = address >> shift;

	if (IS_KERNEL_ADDRESS(address)) {
		top = tables->kernel_top;
		index &= (1UL << tables->kernel_top_bits) - 1;
	}
	if (!top || index >= page_bytes / 8 ||
	    bpf_probe_read_kernel(&entry, 8, (void *)(top + index * 8)) != 0)
		return false;
	for (int level = 1; level < MOST_LEVELS && shift > tables->page_shift &&
			    entry & ENTRY_VALID && entry & ENTRY_IS_NO_BLOCK;
	     level++) {
		shift -= tables->page_shift - 3;
		index = address >> shift & (page_bytes / 8 - 1);
		if (!read_physical(tables, (entry & ENTRY_ADDRESS & -page_bytes) + index * 8,
				   &entry, 8))
			return false;
	}

	uint64_t within = (1UL << shift) - 1;

	page->physical = (entry & ENTRY_ADDRESS & ~within) | (address & within);
	page->is_huge = within >= page_bytes;
	page->is_plain_memory = !(entry & ENTRY_UNCACHED);
	return entry & ENTRY_VALID;
}

struct table_search {
	struct page_tables *tables;
	uint64_t start;
	/* An address of ours, and the words that lie there. */
	uint64_t known, words[2];
	bool found;
};

static long try_top_entry(uint32_t index, uint64_t *entry)
{
	bpf_probe_read_kernel(entry, 8, (void *)(user_top_page_table() + index * 8UL));
	return *entry & ENTRY_VALID ? 1 : 0;
}

/* The candidates go outwards from the start, with each depth in turn. */
static long try_direct_map(uint32_t index, struct table_search *search)
{
	struct page_tables *tables = search->tables;
	uint64_t step = index / (MOST_LEVELS - 1), distance = step / 2 * DIRECT_MAP_ALIGNMENT;
	struct page_entry page = {};
	uint64_t words[2] = {};

	tables->direct_map = search->start + (step % 2 ? distance : -distance);
	tables->top_shift =
		tables->page_shift + (index % (MOST_LEVELS - 1) + 1) * (tables->page_shift - 3);
	search->found = tables->top_shift < 52 && arch_find_page(tables, search->known, &page) &&
			read_physical(tables, page.physical, words, sizeof(words)) &&
			words[0] == search->words[0] && words[1] == search->words[1];
	return search->found;
}

/* Too few bits of index may also pass, so the most come first. */
static long try_kernel_top(uint32_t index, struct table_search *search)
{
	struct page_tables *tables = search->tables;
	struct page_entry page = {};

	tables->kernel_top = search->start - ((index / MOST_TOP_BITS + 1UL) << tables->page_shift);
	tables->kernel_top_bits = MOST_TOP_BITS - index % MOST_TOP_BITS;
	search->found = arch_find_page(tables, search->known, &page) &&
			tables->direct_map + page.physical == search->known;
	return search->found;
}

SHARED_INLINE void find_kernel_top(struct page_tables *tables)
{
	struct table_search search = { tables, .known = user_top_page_table() };
	char boot_code[] = "_sinittext";
	__u64 start = 0;

	if (bpf_kallsyms_lookup_name(boot_code, sizeof(boot_code), 0, &start) == 0) {
		search.start = start & -SEGMENT_ALIGNMENT;
		bpf_loop((SEGMENT_ALIGNMENT >> tables->page_shift) * MOST_TOP_BITS, try_kernel_top,
			 &search, 0);
	}
	if (!search.found)
		tables->kernel_top = 0;
}

/* Our top table lies in the direct map, and its first entry points to RAM not far away. */
SHARED_INLINE bool arch_find_page_tables(const struct page_table_hints *hints,
					 struct page_tables *tables)
{
	struct table_search search = { tables, .known = BPF_CORE_READ(bpf_get_current_task_btf(),
								      mm, start_stack) };
	uint64_t top = user_top_page_table(), entry = 0;

	tables->page_shift = hints->page_shift;
	tables->direct_map_end = LOWEST_DIRECT_MAP_END;
	for (int i = 0; i < 16 && tables->direct_map_end <= top; i++)
		tables->direct_map_end = (int64_t)tables->direct_map_end >> 1;
	if (bpf_copy_from_user(search.words, sizeof(search.words), (void *)search.known) != 0)
		return false;
	bpf_loop(1 << MOST_TOP_BITS, try_top_entry, &entry, 0);
	search.start = (top - (entry & ENTRY_ADDRESS)) & -DIRECT_MAP_ALIGNMENT;
	bpf_loop(hints->physical_bytes / DIRECT_MAP_ALIGNMENT * 2 * (MOST_LEVELS - 1),
		 try_direct_map, &search, 0);
	if (search.found)
		find_kernel_top(tables);
	return search.found;
}
