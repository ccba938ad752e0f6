/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* x86-64's answers to memory/machine_state.h. */
#pragma once

#include "arch/x86_64/conditions.h"
#include "page_tables.h"

#define ARCH_BRANCHES_TEST_REGISTERS false

SHARED_INLINE void arch_read_general_registers(struct pt_regs *regs, uint64_t *general)
{
	struct user_registers registers;

	arch_read_registers(regs, &registers);
	__builtin_memcpy(general, registers.general, sizeof(registers.general));
}

SHARED_INLINE uint32_t arch_conditions_met_in(struct pt_regs *regs)
{
	return x86_conditions_met(regs->flags);
}
