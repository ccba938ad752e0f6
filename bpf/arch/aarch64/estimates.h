/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* arm64's answers to memory/machine_state.h. */
#pragma once

#include "arch/aarch64/conditions.h"
#include "page_tables.h"

#define ARCH_BRANCHES_TEST_REGISTERS true

/* The kernel's saved registers start as its stable interface's: x0 to x30, sp, pc and the flags. */
#define SAVED_FLAGS 33

SHARED_INLINE void arch_read_general_registers(struct pt_regs *regs, uint64_t *general)
{
	bpf_probe_read_kernel(general, RECIPE_SLOT_IP * sizeof(*general), regs);
}

SHARED_INLINE uint32_t arch_conditions_met_in(struct pt_regs *regs)
{
	uint64_t flags = 0;

	bpf_probe_read_kernel(&flags, sizeof(flags), (uint64_t *)regs + SAVED_FLAGS);
	return a64_conditions_met(flags);
}
