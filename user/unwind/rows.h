/* Lays rules, given in the order of their file offsets, out as the pages of a table. */
#pragma once

#include "unwind/table.h"

#define RULE_NONE UNWIND_RULE(UNWIND_NONE, 0, 0, 0, 0)
#define RULE_UNSUPPORTED UNWIND_RULE(UNWIND_UNSUPPORTED, 0, 0, 0, 0)
#define RULE_ROOT UNWIND_RULE(UNWIND_ROOT, 0, 0, 0, 0)
#define RULE_SIGNAL UNWIND_RULE(UNWIND_SIGNAL, 0, 0, 0, 0)
#define RULE_FRAME_POINTER UNWIND_RULE(UNWIND_FRAME_POINTER, 0, 0, 0, 0)

/* Code runs at the byte before a trampoline only if that is a return, which pops so many bytes. */
#define RULE_PLANTED(stack_pointer, popped) UNWIND_RULE(UNWIND_PLANTED, stack_pointer, popped, 0, 0)

static inline uint64_t rule_of_kind(uint64_t rule, enum unwind_kind kind)
{
	return rule ^ UNWIND_RULE(UNWIND_ROW_KIND(rule) ^ kind, 0, 0, 0, 0);
}

/* The slot of a register that is saved this far below the CFA. */
static inline uint8_t rule_slot_below_cfa(int64_t bytes, uint8_t word_bytes)
{
	int64_t words = bytes >> __builtin_ctz(word_bytes);

	return words > 0 && words < UNWIND_SLOT_BY_FP && words * word_bytes == bytes
		       ? words
		       : UNWIND_SLOT_LOST;
}

/* With a link register, a register may be saved at the far end of a large frame, near the base. */
static inline uint8_t rule_slot_in_linked_frame(int64_t below_cfa, int64_t cfa_from_base,
						uint8_t word_bytes)
{
	uint8_t slot = rule_slot_below_cfa(below_cfa, word_bytes);
	uint64_t above = (uint64_t)cfa_from_base - below_cfa;

	if (slot < UNWIND_SLOT_BY_BASE)
		return slot;
	return above % word_bytes == 0 &&
			       above / word_bytes < UNWIND_SLOT_BY_FP - UNWIND_SLOT_BY_BASE
		       ? UNWIND_SLOT_BY_BASE + above / word_bytes
		       : UNWIND_SLOT_LOST;
}

struct rows {
	struct unwind_table table;
	size_t capacity, word_limit;
	bool too_large;

	/* The segment being written: its addresses, and what turns one into a file offset. */
	uint64_t start, end, to_offset;
	/* The newest rule, held back because another may come for the same offset. */
	uint64_t offset, rule;
	uint32_t pages_begun;
};

/* For the file offsets from start to end. False if the page words alone pass the limit. */
bool rows_init(struct rows *rows, uint64_t start, uint64_t end, size_t limit_bytes);
/* Segments come in the order of their file offsets. */
void rows_begin_segment(struct rows *rows, uint64_t address, uint64_t offset, uint64_t size);
/* The rule holds from this address on. An address before the last one counts as the last one. */
void rows_add(struct rows *rows, uint64_t address, uint64_t rule);
/* Ends the use of rows. NULL if the table passed the limit. */
struct unwind_table *rows_finish(struct rows *rows);
