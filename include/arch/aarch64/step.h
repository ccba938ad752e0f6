/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stepper for arm64. stepper/step.h says what its includer defines first. */
#pragma once

#include "arch/aarch64/registers.h"
#include "stepper/rules.h"

#define SIGNAL_SP 31
#define SIGNAL_PC 32

SHARED_INLINE enum stack_end arch_step_signal(struct walk_port *port, uint64_t row)
{
	const uint8_t numbers[] = { ARM64_WALK_NUMBERS };
	struct walk *walk = &port->walk;
	uint64_t x0_at = walk->registers[UNWIND_SP] + ARM64_SIGNAL_X0, sp = 0, pc = 0;

	if (!port_read(port, x0_at + 8UL * SIGNAL_SP, &sp) ||
	    !port_read(port, x0_at + 8UL * SIGNAL_PC, &pc))
		return STACK_UNREADABLE;
	step_return(walk, sp, pc);
	walk->interrupted = true;
#pragma GCC unroll 16
	for (uint32_t i = 0; i < UNWIND_SP; i++)
		step_saved_at(walk, i, x0_at + 8UL * numbers[i]);
	return STACK_GOES_ON;
}

/*
 * x29 points at a record of the caller's x29 and the return address. That may lie anywhere in the
 * frame, so the stack pointer that this gives is only the least that it can be.
 */
SHARED_INLINE enum stack_end arch_step_frame_pointer(struct walk_port *port, bool is_in_file)
{
	struct walk *walk = &port->walk;
	uint64_t record = 0, return_address = 0;

	if (step_register(port, 8, UNWIND_X29, &record) != STACK_GOES_ON || record % 8 ||
	    record < walk->registers[UNWIND_SP] || !port_read(port, record + 8, &return_address))
		return STACK_BAD_FRAME_POINTER;
	step_saved_at(walk, UNWIND_X29, record);
	step_return(walk, record + 16, return_address);
	return STACK_GOES_ON;
}

SHARED_INLINE uint64_t arch_refine_row(struct walk_port *port, uint64_t row, bool is_in_file)
{
	return row;
}

#include "stepper/step.h"
