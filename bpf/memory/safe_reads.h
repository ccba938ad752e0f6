/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which memory the timer source may read. Reading a device's can change its state. BPF's reads
 * themselves never fault a page in.
 */
#pragma once

#include "core/mappings.h"
#include "memory/machine_state.h"
#include <estimate.h>

struct estimate_control estimate_control;

/* Drivers mark what they map with these flags. */
SHARED_INLINE bool mapping_is_plain_memory(const struct mapping *mapping)
{
	return !(mapping->flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) &&
	       (mapping->flags & (VM_DONTEXPAND | VM_HUGETLB)) != VM_DONTEXPAND;
}

/* ACCESS_SMALL_PAGE or ACCESS_HUGE_PAGE, perhaps with ESTIMATE_DEVICE; 0 if no page is found. */
VERIFIED_ONCE int page_flags_at(uint64_t address)
{
	struct page_entry page = {};

	if (!config.estimates || !estimate_control.page_tables.direct_map ||
	    !arch_find_page(&estimate_control.page_tables, address, &page))
		return 0;
	return (page.is_huge ? ACCESS_HUGE_PAGE : ACCESS_SMALL_PAGE) |
	       (page.is_plain_memory ? 0 : ESTIMATE_DEVICE);
}

VERIFIED_ONCE int may_read(uint64_t address, uint64_t bytes)
{
	struct mapping mapping = {};

	if (IS_KERNEL_ADDRESS(address)) {
		int flags = page_flags_at(address);

		return flags && !(flags & ESTIMATE_DEVICE) &&
		       address % LEAST_PAGE_BYTES + bytes <= LEAST_PAGE_BYTES;
	}
	return config.may_read_user && find_mapping(CONTEXT_SAMPLE, address, &mapping) &&
	       address + bytes <= mapping.end && mapping_is_plain_memory(&mapping);
}

SHARED_INLINE bool read_memory(void *place, uint32_t bytes, uint64_t address)
{
	if (!may_read(address, bytes))
		return false;
	if (IS_KERNEL_ADDRESS(address))
		return bpf_probe_read_kernel(place, bytes, (void *)address) == 0;
	return config.may_read_user && bpf_probe_read_user(place, bytes, (void *)address) == 0;
}
