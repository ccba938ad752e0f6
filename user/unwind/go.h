/* Rules for Go code, from the stack heights in the Go runtime's own function table. */
#pragma once

#include "arch/unwinding.h"
#include "elf/go_table.h"
#include "unwind/rows.h"

struct go_code {
	const struct go_table *table;
	uint64_t start, end;
	size_t next; /* the first function that is not written yet */
	int64_t budget;
	struct binary *binary;
};

/* An empty range if the binary has no Go in it. */
struct go_code go_code_find(struct binary *binary);
/* Writes the functions that start before `end`, and were not written yet. */
void go_code_write_rows(struct go_code *code, uint64_t end, struct rows *rows);
