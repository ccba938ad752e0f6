/* Reads unwind tables the slow and plain way. */
#pragma once

#include "unwind/table.h"

/* The row for a file offset, without its start. */
uint64_t table_rule_at(const struct unwind_table *table, uint64_t offset);
/* Whether each page has sorted rows inside the table, the first at its first byte. */
bool table_is_well_formed(const struct unwind_table *table);
/* NULL unless the bytes are an ELF file. */
struct binary *binary_of_bytes(const void *data, size_t size);
/* The file of that binary again, but with .eh_frame ended at its first record. */
struct binary *binary_without_cfi(const char *path, struct binary *original);
