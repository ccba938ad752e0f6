/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the timer source asks of an architecture, which answers in its estimates.h. One that has no
 * such file has no timer source: user space refuses it, and nothing is found here.
 */
#pragma once

#include "task.h"
#include <estimate.h>

#if __has_include("estimates.h")
/* By DWARF's numbers. */
SHARED_INLINE void arch_read_general_registers(struct pt_regs *regs, uint64_t *general);
/* A bit for each condition that the flags meet. */
SHARED_INLINE uint32_t arch_conditions_met_in(struct pt_regs *regs);
/* It runs once, in our own process, and may sleep. False if they cannot be walked. */
SHARED_INLINE bool arch_find_page_tables(const struct page_table_hints *hints,
					 struct page_tables *tables);
/* In the current task's tables or the kernel's. False if the page is absent. */
SHARED_INLINE bool arch_find_page(const struct page_tables *tables, uint64_t address,
				  struct page_entry *page);

#include "estimates.h"
#else
#define ARCH_BRANCHES_TEST_REGISTERS false
#define arch_read_general_registers(regs, general) (void)(regs)
#define arch_conditions_met_in(regs) 0
#define arch_find_page_tables(hints, tables) false
#define arch_find_page(tables, address, page) false
#endif
