/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The unwind table of one file: rows of "from this file offset on, the caller is found thus".
 *
 * A table is an array of 64-bit words: one page word for each 4 KiB of the file from first_page
 * on, then the rows. A page's rows are sorted, and the first starts at the page's first byte, so
 * a search never leaves its page. Pages with equal rows may share them.
 */
#pragma once

#include "types.h"

#define UNWIND_PAGE_SHIFT 12
#define UNWIND_PAGE_MASK ((1UL << UNWIND_PAGE_SHIFT) - 1)

/* A page word: the index of its first row among the table's words, and how many rows it has. */
#define UNWIND_PAGE(first_row, row_count) ((uint64_t)(row_count) << 32 | (first_row))
#define UNWIND_PAGE_FIRST_ROW(word) ((uint32_t)(word))
#define UNWIND_PAGE_ROW_COUNT(word) ((uint32_t)((word) >> 32))

/* A walk has this many registers. Each architecture picks those that its rules can need. */
#define UNWIND_REGISTERS 16

/*
 * CFA is the stack pointer before the call. The return address lies in the word below it; or, on an
 * architecture with a link register, it is that register's value, wherever the second slot says.
 */
enum unwind_kind {
	UNWIND_NONE,	    /* nothing is known: the stack is cut here */
	UNWIND_UNSUPPORTED, /* the file has a rule that a row cannot hold */
	UNWIND_ROOT,	    /* an entry point or a thread's start */
	UNWIND_OFFSET,	    /* CFA = base + offset */
	UNWIND_PLT,	    /* CFA = sp + a word, or two if the PC's low four bits reach offset */
	UNWIND_DEREF,	    /* CFA = *(base + offset) */
	UNWIND_DEREF_PLUS_8,
	UNWIND_SIGNAL,	      /* the kernel's signal frame holds every register */
	UNWIND_FRAME_POINTER, /* the frame pointer leads to the caller's frame */
	UNWIND_IN_REGISTER,   /* CFA = sp + offset, and base holds the return address */
	UNWIND_OLD_GO_SWITCH, /* a switch of stacks that has no frame, in Go before 1.21 */
	/* The rest are as UNWIND_OFFSET, but for a return address that no call pushed. */
	UNWIND_CLONED,	 /* just after clone: a root in the child, whose stack is new */
	UNWIND_PLANTED,	 /* a return address just after this byte is a trampoline's start */
	UNWIND_INJECTED, /* the caller was interrupted, and made to look as if it had called */
};

/*
 * A row has two slots, which say where the caller's frame pointer is, and a second register that
 * the architecture picks: its link register, if it has one. Any other value N means N words below
 * CFA.
 */
#define UNWIND_SLOT_SAME 0
#define UNWIND_SLOT_BY_BASE 0x80 /* only with a link register: N - 0x80 words above the base */
#define UNWIND_SLOT_BY_FP 0xf0	 /* N - 0xf0 words below the frame pointer, in a realigned frame */
#define UNWIND_SLOT_LOST 0xff

/* A row: 12 bits of offset in the page, then the rule. The rule's offset is signed, in 28 bits. */
#define UNWIND_RULE(kind, base, offset, fp_slot, second_slot)                                      \
	((uint64_t)(kind) << 12 | (uint64_t)(base) << 16 | (uint64_t)(fp_slot) << 20 |             \
	 (uint64_t)(second_slot) << 28 | (uint64_t)(int64_t)(offset) << 36)
#define UNWIND_ROW_START(row) ((row)&UNWIND_PAGE_MASK)
#define UNWIND_ROW_KIND(row) ((row) >> 12 & 0xf)
#define UNWIND_ROW_BASE(row) ((row) >> 16 & 0xf)
#define UNWIND_ROW_FP_SLOT(row) ((row) >> 20 & 0xff)
#define UNWIND_ROW_SECOND_SLOT(row) ((row) >> 28 & 0xff)
#define UNWIND_ROW_OFFSET(row) ((int64_t)(row) >> 36)
#define UNWIND_MAX_OFFSET ((1L << 27) - 1)
