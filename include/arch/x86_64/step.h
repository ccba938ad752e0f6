/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stepper for 64-bit and 32-bit x86. stepper/step.h says what its includer defines first. */
#pragma once

#include "arch/x86_64/registers.h"
#include "stepper/rules.h"

/* Byte offsets in the structures of Go 1.18 to 1.20: g.m, m.curg, g.sched.sp and g.sched.bp. */
#define GO_THREAD 48
#define GO_GOROUTINE 192
#define GO_SAVED_RSP 56
#define GO_SAVED_RBP 104

#define RSP_ROW(offset) UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, offset, 0, 0)

/* The kernel's sigcontext, in words from its saved stack pointer. */
#define SIGCONTEXT(in_64_bit, in_32_bit) (context + (word == 8 ? 8 * (in_64_bit) : 4 * (in_32_bit)))

SHARED_INLINE enum stack_end arch_step_signal(struct walk_port *port, uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t word = walk->word_bytes, sp = 0, pc = 0;
	uint64_t context =
		walk->registers[UNWIND_RSP] + (word == 8 ? UCONTEXT_RSP : UNWIND_ROW_OFFSET(row));

	if (!step_read(port, word, context, &sp) || !step_read(port, word, SIGCONTEXT(1L, 7L), &pc))
		return STACK_UNREADABLE;
	step_return(walk, sp, pc);
	walk->interrupted = true;
	for (uint32_t i = 0; i < 8; i++)
		step_saved_at(walk, UNWIND_R8 + i, context - 8UL * (15 - i));
	step_saved_at(walk, UNWIND_RDI, SIGCONTEXT(-7L, -3L));
	step_saved_at(walk, UNWIND_RSI, SIGCONTEXT(-6L, -2L));
	step_saved_at(walk, UNWIND_RBP, SIGCONTEXT(-5L, -1L));
	step_saved_at(walk, UNWIND_RBX, SIGCONTEXT(-4L, 1L));
	step_saved_at(walk, UNWIND_RDX, SIGCONTEXT(-3L, 2L));
	step_saved_at(walk, UNWIND_RAX, SIGCONTEXT(-2L, 4L));
	step_saved_at(walk, UNWIND_RCX, SIGCONTEXT(-1L, 3L));
	return STACK_GOES_ON;
}

/* Code that a table vouches for may switch stacks, as Go does; other code must stay on its own. */
SHARED_INLINE enum stack_end arch_step_frame_pointer(struct walk_port *port, bool is_in_file)
{
	struct walk *walk = &port->walk;
	uint64_t word = walk->word_bytes, rbp = 0, return_address = 0;

	if (step_register(port, word, UNWIND_RBP, &rbp) != STACK_GOES_ON || rbp & (word - 1) ||
	    (!is_in_file && rbp < walk->registers[UNWIND_RSP]) ||
	    !step_read(port, word, rbp + word, &return_address))
		return STACK_BAD_FRAME_POINTER;
	step_saved_at(walk, UNWIND_RBP, rbp);
	walk->known &= ~REGISTER_BIT(UNWIND_RBX);
	step_return(walk, rbp + 2 * word, return_address);
	return STACK_GOES_ON;
}

/*
 * The frame pointer would skip the caller here, so go back to the stack pointer that the goroutine
 * saved. Go code leaves r14 alone, and it leads there. The saved rbp tells whether it really did.
 */
SHARED_INLINE uint64_t step_to_goroutine(struct walk_port *port)
{
	struct walk *walk = &port->walk;
	uint64_t at = 0, rbp = 0, saved_rbp = 0;

	if (walk->interrupted || step_register(port, 8, UNWIND_RBP, &rbp) != STACK_GOES_ON ||
	    !port_read(port, walk->registers[UNWIND_R14] + GO_THREAD, &at) ||
	    !port_read(port, at + GO_GOROUTINE, &at) ||
	    !port_read(port, at + GO_SAVED_RBP, &saved_rbp) || saved_rbp != rbp ||
	    !port_read(port, at + GO_SAVED_RSP, &at))
		return UNWIND_RULE(UNWIND_FRAME_POINTER, 0, 0, 0, 0);
	walk->registers[UNWIND_RSP] = at;
	return RSP_ROW(8);
}

/*
 * JIT code that is about to return tells where its caller is, frame pointer or not. That covers
 * Python's trampolines, which are just: sub $8, %rsp; call *%rcx; add $8, %rsp; ret.
 */
SHARED_INLINE uint64_t step_jit_row(struct walk_port *port, uint64_t row)
{
	uint64_t code = 0;

	if (!port_read(port, port->walk.pc, &code))
		return row;
	if ((code & 0xff) == 0xc3 || code == 0x8348d1ff08ec8348)
		return RSP_ROW(port->walk.word_bytes);
	if ((code & 0xffffffffff) == 0xc308c48348 || code << 8 == 0xc308c48348d1ff00)
		return RSP_ROW(16);
	return row;
}

SHARED_INLINE uint64_t arch_refine_row(struct walk_port *port, uint64_t row, bool is_in_file)
{
	if (UNWIND_ROW_KIND(row) == UNWIND_FRAME_POINTER && !is_in_file)
		return step_jit_row(port, row);
	return UNWIND_ROW_KIND(row) == UNWIND_OLD_GO_SWITCH ? step_to_goroutine(port) : row;
}

#include "stepper/step.h"
