/* Rules for code without call frame information, from following the stack's height through it. */
#pragma once

#include "unwind/rows.h"

struct flow_code {
	const uint8_t *bytes;
	uint32_t size;
	uint64_t address;
	/* The whole stretch without call frame information that this is a part of. */
	uint64_t gap_start, gap_end;
	uint64_t entry_point;
};

/*
 * Writes UNWIND_NONE where the code does not bear a rule out. Each instruction that is decoded
 * takes one from the budget, and the work ends with it.
 */
void flow_write_rows(const struct flow_code *code, int64_t *budget, struct rows *rows);
