/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stepper for POWER. stepper/step.h says what its includer defines first. */
#pragma once

#include "arch/ppc64le/registers.h"
#include "stepper/rules.h"

/* Of the saved pt_regs, in the kernel's signal frame. */
#define SIGNAL_REGISTERS 232

/* The row's offset is that of the signal frame, from the stack pointer. */
SHARED_INLINE enum stack_end arch_step_signal(struct walk_port *port, uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t saved = walk->registers[UNWIND_R1] + UNWIND_ROW_OFFSET(row) + SIGNAL_REGISTERS;
	uint64_t sp = 0, pc = 0;

	if (!port_read(port, saved + 8UL * UNWIND_R1, &sp) ||
	    !port_read(port, saved + 8UL * POWER_REGS_NIP, &pc))
		return STACK_UNREADABLE;
	step_return(walk, sp, pc);
	walk->interrupted = true;
	step_saved_at(walk, UNWIND_R0, saved);
	for (uint32_t i = UNWIND_R1 + 1; i < UNWIND_LR; i++)
		step_saved_at(walk, i, saved + 8UL * i);
	step_saved_at(walk, UNWIND_LR, saved + 8UL * POWER_REGS_LINK);
	return STACK_GOES_ON;
}

/*
 * Follows the back chain, which the outermost frame ends with 0. Code that no table vouches for may
 * keep anything in that word.
 */
SHARED_INLINE enum stack_end arch_step_frame_pointer(struct walk_port *port, bool is_in_file)
{
	struct walk *walk = &port->walk;
	uint64_t sp = walk->registers[UNWIND_R1], caller = 0, return_address = 0;

	if (!port_read(port, sp, &caller))
		return STACK_UNREADABLE;
	if (!caller && is_in_file)
		return STACK_WHOLE;
	if (caller <= sp || caller % POWER_FRAME_ALIGNMENT)
		return STACK_BAD_FRAME_POINTER;
	if (!port_read(port, caller + POWER_RETURN_SLOT, &return_address))
		return is_in_file ? STACK_UNREADABLE : STACK_BAD_FRAME_POINTER;
	/* glibc's _start does not call, but jumps with a return address of 0. */
	if (!return_address && is_in_file && port_read(port, caller, &sp) && !sp)
		return STACK_WHOLE;
	walk->known = 0;
	step_return(walk, caller, return_address);
	return STACK_GOES_ON;
}

/*
 * A new thread has its parent's registers until it leaves the kernel, so clone's result cannot tell
 * the two apart. Its stack does.
 */
SHARED_INLINE uint64_t arch_refine_row(struct walk_port *port, uint64_t row, bool is_in_file)
{
	uint64_t chain = 0;

	if (UNWIND_ROW_KIND(row) != UNWIND_CLONED)
		return row;
	if (port_read(port, port->walk.registers[UNWIND_R1], &chain) && !chain)
		return UNWIND_RULE(UNWIND_ROOT, 0, 0, 0, 0);
	return row ^ UNWIND_RULE(UNWIND_CLONED ^ UNWIND_OFFSET, 0, 0, 0, 0);
}

#include "stepper/step.h"
