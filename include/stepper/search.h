/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds a row in an unwind table. The includer first defines `struct table_port` and
 *   uint64_t table_word(struct table_port *table, uint32_t index);   0 past the end
 */
#pragma once

#include "unwind_table.h"

/* A page has at most one row for each of its bytes. */
#define SEARCH_STEPS UNWIND_PAGE_SHIFT

SHARED_INLINE uint64_t search_row(struct table_port *table, uint32_t first_page,
				  uint32_t page_count, uint32_t file_offset)
{
	uint32_t page = (file_offset >> UNWIND_PAGE_SHIFT) - first_page;

	if (page >= page_count)
		return UNWIND_RULE(UNWIND_NONE, 0, 0, 0, 0);

	uint64_t page_word = table_word(table, page);
	uint32_t first = UNWIND_PAGE_FIRST_ROW(page_word);
	uint32_t count = UNWIND_PAGE_ROW_COUNT(page_word);

	if (!count)
		return UNWIND_RULE(UNWIND_NONE, 0, 0, 0, 0);
	/* The comparison is arithmetic, which leaves the verifier one path instead of thousands. */
	for (int step = 0; step < SEARCH_STEPS && count > 1; step++) {
		uint32_t half = count / 2;
		int64_t ahead = (int64_t)(file_offset & UNWIND_PAGE_MASK) -
				(int64_t)UNWIND_ROW_START(table_word(table, first + half));

		__asm__("" : "+r"(ahead));
		ahead >>= 63;
		__asm__("" : "+r"(ahead));
		first += half & ~ahead;
		count -= half;
	}
	return table_word(table, first);
}
