/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sizes of a page and of a cache line. They are the profiled machine's, not the build's. */
#pragma once

#include "types.h"

/* No page is smaller, so a read that stays within such a block faults as a whole or not at all. */
#define LEAST_PAGE_BYTES 4096UL
#define MOST_PAGE_BYTES 65536UL
#define LEAST_LINE_BYTES 64UL
/* For room and for alignment. A longer line counts as several. */
#define MOST_LINE_BYTES 128UL

/* Both are powers of two within those limits. */
struct memory_sizes {
	uint32_t page_bytes;
	uint32_t line_bytes;
};

/* They are x86's, and those of a profile that does not say. */
#define LEAST_SIZES ((struct memory_sizes){ LEAST_PAGE_BYTES, LEAST_LINE_BYTES })

/* The nearest valid sizes that are no larger, or else the least. */
SHARED_INLINE struct memory_sizes memory_sizes_of(uint64_t page_bytes, uint64_t line_bytes)
{
	struct memory_sizes sizes = LEAST_SIZES;

	while (sizes.page_bytes < MOST_PAGE_BYTES && sizes.page_bytes <= page_bytes / 2)
		sizes.page_bytes *= 2;
	while (sizes.line_bytes < MOST_LINE_BYTES && sizes.line_bytes <= line_bytes / 2)
		sizes.line_bytes *= 2;
	return sizes;
}
