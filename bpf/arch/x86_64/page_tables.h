/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the current page tables. In an interrupt no other CPU can free them, as that needs an IPI.
 */
#pragma once

#include "task.h"
#include <estimate.h>

#define ENTRY_PRESENT 1UL
#define ENTRY_UNCACHED 0x18UL /* write-through, or not cached at all */
#define ENTRY_IS_LEAF 0x80UL
/* Above these 46 bits, an entry may say that its page is encrypted. */
#define ENTRY_ADDRESS 0x3ffffffff000UL
#define TABLE_INDEX_BITS 9
/* With five levels, the direct map lies below the kernel's half of four. */
#define FOUR_LEVEL_KERNEL_START 0xffff800000000000UL
#define DIRECT_MAP_ALIGNMENT (1UL << 30)
/* Devices of the first PCs lie below this. */
#define LEGACY_AREA_END (1UL << 20)

SHARED_INLINE uint64_t top_page_table(void)
{
	return (uint64_t)BPF_CORE_READ(bpf_get_current_task_btf(), active_mm, pgd);
}

SHARED_INLINE bool arch_find_page(const struct page_tables *tables, uint64_t address,
				  struct page_entry *page)
{
	uint64_t table = top_page_table(), entry = 0;
	uint32_t shift = table < FOUR_LEVEL_KERNEL_START ? 48 : 39;

	for (;; shift -= TABLE_INDEX_BITS) {
		uint64_t index = (address >> shift) % (1 << TABLE_INDEX_BITS);

		if (bpf_probe_read_kernel(&entry, 8, (void *)(table + index * 8)) != 0 ||
		    !(entry & ENTRY_PRESENT))
			return false;
		if (1UL << shift == LEAST_PAGE_BYTES || entry & ENTRY_IS_LEAF)
			break;
		table = tables->direct_map + (entry & ENTRY_ADDRESS);
	}

	uint64_t within = (1UL << shift) - 1;

	page->physical = (entry & ENTRY_ADDRESS & ~within) | (address & within);
	page->is_huge = within >= LEAST_PAGE_BYTES;
	page->is_plain_memory = !(entry & ENTRY_UNCACHED) && page->physical >= LEGACY_AREA_END;
	return true;
}

static long try_direct_map(uint32_t index, uint64_t *start)
{
	uint8_t byte;

	if (bpf_probe_read_kernel(&byte, 1, (void *)*start) == 0)
		return 1;
	*start += DIRECT_MAP_ALIGNMENT;
	return 0;
}

/*
 * The kernel puts its direct map at a random place, and exports that to no one. The top page table
 * lies inside it, and below it nothing is mapped. So it starts at the first readable place on the
 * way up to that table, which a walk to the table must confirm.
 */
SHARED_INLINE bool arch_find_page_tables(const struct page_table_hints *hints,
					 struct page_tables *tables)
{
	uint64_t table = top_page_table(), steps = hints->physical_bytes / DIRECT_MAP_ALIGNMENT;
	uint64_t start = (table / DIRECT_MAP_ALIGNMENT - steps) * DIRECT_MAP_ALIGNMENT;
	struct page_entry page = {};

	bpf_loop(steps, try_direct_map, &start, 0);
	tables->direct_map = start;
	return arch_find_page(tables, table, &page) && start + page.physical == table;
}
