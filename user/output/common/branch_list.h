/* A profile's taken branches, summed over threads and times. */
#pragma once

#include "profile/names.h"
#include "profile/profile.h"

struct branch_row {
	uint32_t event;
	const struct location *from, *to; /* of its most frequent branch, if it is of lines */
	uint64_t count;
	uint64_t mispredicted;
};

/* A new array with a row for each pair of instructions; by event, and then the most taken first. */
GArray *branch_rows_by_instruction(const struct profile *profile);
/* The same for each pair of source lines, or of instructions where they have no lines. */
GArray *branch_rows_by_line(const struct profile *profile, enum inlines inlines);

/* Appends "parse lexer.c:120", or with no line "parse 0x4011a6". */
void branch_end_append(const struct location *location, enum inlines inlines, GString *text);
