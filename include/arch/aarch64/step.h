/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stepper for arm64. stepper/step.h says what its includer defines first. */
#pragma once

#include "arch/aarch64/registers.h"
#include "stepper/rules.h"

#define SIGNAL_SP 31
#define SIGNAL_PC 32
#define SIGNAL_TRAMPOLINE_BYTES 8
#define MOST_BYTES_ABOVE_RECORD 4096

/* Byte offsets in Go's structures: g.stack, g.m, g.sched.sp, and m.curg up to Go 1.24. */
#define GO_STACK_LOW 0
#define GO_STACK_HIGH 8
#define GO_THREAD 48
#define GO_SAVED_SP 56
#define GO_GOROUTINE 192

/* A Go frame has the return address at its bottom. x29 points just below that, at the caller's. */
#define GO_ROW_BY_X29(frame_bytes)                                                                 \
	UNWIND_RULE(UNWIND_OFFSET, UNWIND_X29, (frame_bytes) + 8, UNWIND_SLOT_BY_BASE,             \
		    UNWIND_SLOT_BY_BASE + 1)

SHARED_INLINE enum stack_end arch_step_signal(struct walk_port *port, uint64_t row)
{
	const uint8_t numbers[] = { ARM64_WALK_NUMBERS };
	struct walk *walk = &port->walk;
	uint64_t x0_at = walk->registers[UNWIND_SP] + ARM64_SIGNAL_X0, sp = 0, pc = 0;

	/* During the trampoline's system call, the pc is already in whatever function comes next.
	 */
	if (walk->depth == 2 && walk->frames[0] == walk->frames[1] + SIGNAL_TRAMPOLINE_BYTES) {
		walk->frames[0] = walk->frames[1];
		walk->depth = 1;
	}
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

/*
 * After a step by frame pointer, the stack pointer follows from where this frame has its record.
 * A frame that has saved x29 is taken to point it there, as compilers do unless they are told not
 * to.
 */
SHARED_INLINE void step_find_stack_pointer(struct walk_port *port, uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t slot = UNWIND_ROW_FP_SLOT(row), record = 0;

	if (UNWIND_ROW_BASE(row) != UNWIND_SP || slot == UNWIND_SLOT_SAME ||
	    slot >= UNWIND_SLOT_BY_FP ||
	    step_register(port, 8, UNWIND_X29, &record) != STACK_GOES_ON)
		return;

	uint64_t sp = record - (slot < UNWIND_SLOT_BY_BASE ? UNWIND_ROW_OFFSET(row) - 8 * slot
							   : 8 * (slot - UNWIND_SLOT_BY_BASE));

	if (sp - walk->registers[UNWIND_SP] < MOST_BYTES_ABOVE_RECORD)
		walk->registers[UNWIND_SP] = sp;
}

SHARED_INLINE bool is_on_go_stack(struct walk_port *port, uint64_t goroutine, uint64_t sp)
{
	uint64_t low = 0, high = 0;

	return port_read(port, goroutine + GO_STACK_LOW, &low) &&
	       port_read(port, goroutine + GO_STACK_HIGH, &high) && low <= sp && sp < high;
}

/*
 * Before Go 1.21, a switch to the thread's own stack replaces x29 too. systemstack has then saved
 * the stack pointer in the goroutine. asmcgocall has pushed the goroutine and its stack's depth.
 */
SHARED_INLINE bool step_to_goroutine(struct walk_port *port, bool calls_c)
{
	struct walk *walk = &port->walk;
	uint64_t sp = walk->registers[UNWIND_SP], goroutine = 0, old_sp = 0, depth = 0;

	if (calls_c) {
		if (!port_read(port, sp, &goroutine) || !port_read(port, sp + 8, &depth) ||
		    !port_read(port, goroutine + GO_STACK_HIGH, &old_sp))
			return false;
	} else if (step_register(port, 8, UNWIND_X28, &goroutine) != STACK_GOES_ON ||
		   !port_read(port, goroutine + GO_THREAD, &goroutine) ||
		   !port_read(port, goroutine + GO_GOROUTINE, &goroutine) ||
		   !port_read(port, goroutine + GO_SAVED_SP, &old_sp)) {
		return false;
	} else if (is_on_go_stack(port, goroutine, sp)) {
		return true;
	}
	if (!is_on_go_stack(port, goroutine, old_sp - depth))
		return false;
	walk->registers[UNWIND_SP] = old_sp - depth;
	return true;
}

/* A row of Go's switch has the frame's size, and as its base the register to start from. */
SHARED_INLINE uint64_t arch_refine_row(struct walk_port *port, uint64_t row, bool is_in_file)
{
	int64_t bytes = UNWIND_ROW_OFFSET(row);

	if (UNWIND_ROW_KIND(row) == UNWIND_OLD_GO_SWITCH)
		return step_to_goroutine(port, UNWIND_ROW_BASE(row) == UNWIND_SP)
			       ? UNWIND_RULE(UNWIND_OFFSET, UNWIND_SP, bytes, (bytes >> 3) + 1,
					     UNWIND_SLOT_BY_BASE)
			       : GO_ROW_BY_X29(bytes);
	if (UNWIND_ROW_KIND(row) == UNWIND_OFFSET && walk_came_by_frame_pointer(&port->walk, 1))
		step_find_stack_pointer(port, row);
	return row;
}

#include "stepper/step.h"
