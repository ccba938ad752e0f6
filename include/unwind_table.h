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

/* DWARF's numbers for the x86-64 registers. */
enum unwind_register {
	UNWIND_RAX,
	UNWIND_RDX,
	UNWIND_RCX,
	UNWIND_RBX,
	UNWIND_RSI,
	UNWIND_RDI,
	UNWIND_RBP,
	UNWIND_RSP,
	UNWIND_R8,
	UNWIND_R9,
	UNWIND_R10,
	UNWIND_R11,
	UNWIND_R12,
	UNWIND_R13,
	UNWIND_R14,
	UNWIND_R15,
	UNWIND_REGISTERS,
};

/* CFA is the stack pointer before the call. The return address lies below it, unless noted. */
enum unwind_kind {
	UNWIND_NONE,	    /* nothing is known: the stack is cut here */
	UNWIND_UNSUPPORTED, /* the file has a rule that a row cannot hold */
	UNWIND_ROOT,	    /* an entry point or a thread's start */
	UNWIND_OFFSET,	    /* CFA = base + offset */
	UNWIND_PLT,	    /* CFA = rsp + 8, and 8 more if the PC's low four bits reach offset */
	UNWIND_DEREF,	    /* CFA = *(base + offset) */
	UNWIND_DEREF_PLUS_8,
	UNWIND_SIGNAL,	      /* rsp points at a ucontext, which holds every register */
	UNWIND_FRAME_POINTER, /* rbp points at the caller's rbp and the return address */
	UNWIND_IN_REGISTER,   /* CFA = rsp + offset, and base holds the return address */
	UNWIND_OLD_GO_SWITCH, /* a switch of stacks that has no frame, in Go before 1.21 */
};

/* Where the caller's rbp or rbx is. Any other value N means: at CFA - 8 * N. */
#define UNWIND_SLOT_SAME 0
#define UNWIND_SLOT_BY_RBP 0xf0 /* up to 0xfe: at rbp - 8 * (N - 0xf0), in a realigned frame */
#define UNWIND_SLOT_LOST 0xff

/* A row: 12 bits of offset in the page, then the rule. The rule's offset is signed, in 28 bits. */
#define UNWIND_RULE(kind, base, offset, rbp_slot, rbx_slot)                                        \
	((uint64_t)(kind) << 12 | (uint64_t)(base) << 16 | (uint64_t)(rbp_slot) << 20 |            \
	 (uint64_t)(rbx_slot) << 28 | (uint64_t)(int64_t)(offset) << 36)
#define UNWIND_ROW_START(row) ((row)&UNWIND_PAGE_MASK)
#define UNWIND_ROW_KIND(row) ((row) >> 12 & 0xf)
#define UNWIND_ROW_BASE(row) ((row) >> 16 & 0xf)
#define UNWIND_ROW_RBP_SLOT(row) ((row) >> 20 & 0xff)
#define UNWIND_ROW_RBX_SLOT(row) ((row) >> 28 & 0xff)
#define UNWIND_ROW_OFFSET(row) ((int64_t)(row) >> 36)
#define UNWIND_MAX_OFFSET ((1L << 27) - 1)
