/* V8's tables from offsets in code to positions in a script. */
#pragma once

#include "runtimes/v8/parts.h"

/* A source position has a flag, a character's index and an inlining's, each index plus one. */
#define POSITION_CHARACTER(position) ((int64_t)((position) >> 1 & 0x3fffffff) - 1)
#define POSITION_OF_CHARACTER(index) ((((uint64_t)(index) + 1) & 0x3fffffff) << 1)
#define POSITION_INLINING(position) ((position) >> 31 & 0xffff)
#define POSITION_IS_EXTERNAL 1
#define POSITION_OF_INLINING(index) ((((uint64_t)(index) + 1) & 0xffff) << 31)
#define NO_POSITION 0
/* Of inlined functions, one in another. */
#define MOST_NESTED 64

/* Each place where optimised code has a function inlined. */
struct inlining {
	uint64_t call;	  /* a source position */
	int32_t function; /* among the inlined ones; -1 for the outer one */
	uint32_t padding;
};

/* The position must have an inlining. If that is not in the table, its function is INT32_MAX. */
struct inlining v8_inlining_of(struct cursor inlinings, uint64_t position);
uint64_t v8_position_at(const struct part *function, struct part table, int64_t offset);
/* Adds an entry to a table. The one before the first is at offset -1, with NO_POSITION. */
void v8_add_position(GByteArray *table, uint32_t offset_change, uint64_t position_change);
/* Takes the three parts that baseline code has for this. -1 if it is not known. */
int64_t v8_bytecode_offset_at(struct cursor *parts, uint64_t machine_offset);
