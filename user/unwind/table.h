/* Builds a file's unwind table, in the form that unwind_table.h describes. */
#pragma once

#include "elf/binary.h"
#include "unwind_table.h"

struct unwind_table {
	uint64_t *words;
	uint32_t word_count;
	uint32_t first_page;
	uint32_t page_count;
};

/*
 * Covers every executable segment, with UNWIND_NONE where nothing is known. NULL only if the table
 * would take more than limit_bytes.
 */
struct unwind_table *unwind_table_build(struct binary *binary, size_t limit_bytes);
void unwind_table_destroy(struct unwind_table *table);
DEFINE_AUTOPTR(unwind_table, unwind_table_destroy)
