/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Steps from a frame to its caller. The same source runs in BPF and on the host. The includer
 * first defines `struct walk_port`, with a member `struct walk walk`, and
 *
 *   bool port_read(struct walk_port *port, uint64_t address, uint64_t *word);
 *   enum stack_end port_locate(struct walk_port *port, uint64_t pc, uint64_t *frame, uint64_t
 * *row);
 *
 * port_locate leaves *frame at 0 if pc is not in code, and gives a row only with STACK_GOES_ON.
 */
#pragma once

#include "stepper/walk.h"

#define REGISTER_BIT(number) (1U << (number))
#define KEPT_REGISTERS (REGISTER_BIT(UNWIND_RBP) | REGISTER_BIT(UNWIND_RBX))

/* Byte offsets in the kernel's ucontext. */
#define UCONTEXT_R8 40
#define UCONTEXT_RDI 104
#define UCONTEXT_RSI 112
#define UCONTEXT_RBP 120
#define UCONTEXT_RBX 128
#define UCONTEXT_RDX 136
#define UCONTEXT_RAX 144
#define UCONTEXT_RCX 152
#define UCONTEXT_RSP 160
#define UCONTEXT_RIP 168

/* Byte offsets in the structures of Go 1.18 to 1.20: g.m, m.curg, g.sched.sp and g.sched.bp. */
#define GO_THREAD 48
#define GO_GOROUTINE 192
#define GO_SAVED_RSP 56
#define GO_SAVED_RBP 104

SHARED_INLINE enum stack_end step_register(struct walk_port *port, uint32_t number, uint64_t *value)
{
	struct walk *walk = &port->walk;

	if (!(walk->known & REGISTER_BIT(number)))
		return STACK_UNSUPPORTED_RULE;
	*value = walk->registers[number % UNWIND_REGISTERS];
	if (walk->saved & REGISTER_BIT(number) && !port_read(port, *value, value))
		return STACK_UNREADABLE;
	return STACK_GOES_ON;
}

/* Few frames need the registers that their callees saved, so only the place is noted. */
SHARED_INLINE void step_saved_at(struct walk *walk, uint32_t number, uint64_t address)
{
	walk->registers[number] = address;
	walk->known |= REGISTER_BIT(number);
	walk->saved |= REGISTER_BIT(number);
}

SHARED_INLINE void step_restore(struct walk *walk, uint32_t number, uint32_t slot, uint64_t cfa,
				uint64_t rbp)
{
	if (slot == UNWIND_SLOT_SAME)
		return;
	if (slot < UNWIND_SLOT_BY_RBP)
		step_saved_at(walk, number, cfa - 8UL * slot);
	else if (slot != UNWIND_SLOT_LOST && rbp)
		step_saved_at(walk, number, rbp - 8UL * (slot - UNWIND_SLOT_BY_RBP));
	else
		walk->known &= ~REGISTER_BIT(number);
}

/* Makes the caller current, once the registers that it keeps are restored. */
SHARED_INLINE void step_return(struct walk *walk, uint64_t cfa, uint64_t return_address)
{
	walk->pc = return_address;
	walk->interrupted = false;
	walk->registers[UNWIND_RSP] = cfa;
	walk->known = (walk->known & KEPT_REGISTERS) | REGISTER_BIT(UNWIND_RSP);
	walk->saved &= KEPT_REGISTERS;
}

SHARED_INLINE enum stack_end step_signal(struct walk_port *port)
{
	struct walk *walk = &port->walk;
	uint64_t context = walk->registers[UNWIND_RSP];
	uint64_t sp = 0, pc = 0;

	if (!port_read(port, context + UCONTEXT_RSP, &sp) ||
	    !port_read(port, context + UCONTEXT_RIP, &pc))
		return STACK_UNREADABLE;
	step_return(walk, sp, pc);
	walk->interrupted = true;
	for (uint32_t i = 0; i < 8; i++)
		step_saved_at(walk, UNWIND_R8 + i, context + UCONTEXT_R8 + 8UL * i);
	step_saved_at(walk, UNWIND_RDI, context + UCONTEXT_RDI);
	step_saved_at(walk, UNWIND_RSI, context + UCONTEXT_RSI);
	step_saved_at(walk, UNWIND_RBP, context + UCONTEXT_RBP);
	step_saved_at(walk, UNWIND_RBX, context + UCONTEXT_RBX);
	step_saved_at(walk, UNWIND_RDX, context + UCONTEXT_RDX);
	step_saved_at(walk, UNWIND_RAX, context + UCONTEXT_RAX);
	step_saved_at(walk, UNWIND_RCX, context + UCONTEXT_RCX);
	return STACK_GOES_ON;
}

/* Code that a table vouches for may switch stacks, as Go does; other code must stay on its own. */
SHARED_INLINE enum stack_end step_frame_pointer(struct walk_port *port, bool vouched)
{
	struct walk *walk = &port->walk;
	uint64_t rbp = 0, return_address = 0;

	if (step_register(port, UNWIND_RBP, &rbp) != STACK_GOES_ON || rbp % 8 ||
	    (!vouched && rbp < walk->registers[UNWIND_RSP]) ||
	    !port_read(port, rbp + 8, &return_address))
		return STACK_BAD_FRAME_POINTER;
	step_saved_at(walk, UNWIND_RBP, rbp);
	walk->known &= ~REGISTER_BIT(UNWIND_RBX);
	step_return(walk, rbp + 16, return_address);
	return STACK_GOES_ON;
}

/* The kind is the row's. A caller that knows it gets code for just that one. */
SHARED_INLINE enum stack_end step_by_rule(struct walk_port *port, uint32_t kind, uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t sp = walk->registers[UNWIND_RSP];
	uint64_t base = sp, return_address = 0, rbp = 0;

	if (kind != UNWIND_PLT && UNWIND_ROW_BASE(row) != UNWIND_RSP) {
		enum stack_end end = step_register(port, UNWIND_ROW_BASE(row), &base);

		if (end != STACK_GOES_ON)
			return end;
	}

	uint64_t cfa = base + UNWIND_ROW_OFFSET(row);

	if (kind == UNWIND_PLT) {
		cfa = sp + ((int64_t)(walk->pc % 16) >= UNWIND_ROW_OFFSET(row) ? 16 : 8);
	} else if (kind == UNWIND_DEREF || kind == UNWIND_DEREF_PLUS_8) {
		if (!port_read(port, cfa, &cfa))
			return STACK_UNREADABLE;
		cfa += kind == UNWIND_DEREF ? 0 : 8;
	}
	if (kind == UNWIND_IN_REGISTER) {
		cfa = sp + UNWIND_ROW_OFFSET(row);
		return_address = base;
	} else if (cfa == sp) {
		return STACK_BAD_ADDRESS;
	} else if (!port_read(port, cfa - 8, &return_address)) {
		return STACK_UNREADABLE;
	}

	bool needs_rbp = UNWIND_ROW_RBP_SLOT(row) >= UNWIND_SLOT_BY_RBP ||
			 UNWIND_ROW_RBX_SLOT(row) >= UNWIND_SLOT_BY_RBP;

	if (needs_rbp && step_register(port, UNWIND_RBP, &rbp) != STACK_GOES_ON)
		rbp = 0;
	step_restore(walk, UNWIND_RBP, UNWIND_ROW_RBP_SLOT(row), cfa, rbp);
	step_restore(walk, UNWIND_RBX, UNWIND_ROW_RBX_SLOT(row), cfa, rbp);
	step_return(walk, cfa, return_address);
	return STACK_GOES_ON;
}

#define RSP_ROW(offset) UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, offset, 0, 0)

/*
 * The frame pointer would skip the caller here, so go back to the stack pointer that the goroutine
 * saved. Go code leaves r14 alone, and it leads there. The saved rbp tells whether it really did.
 */
SHARED_INLINE uint64_t step_to_goroutine(struct walk_port *port)
{
	struct walk *walk = &port->walk;
	uint64_t at = 0, rbp = 0, saved_rbp = 0;

	if (walk->interrupted || step_register(port, UNWIND_RBP, &rbp) != STACK_GOES_ON ||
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
		return RSP_ROW(8);
	if ((code & 0xffffffffff) == 0xc308c48348 || code << 8 == 0xc308c48348d1ff00)
		return RSP_ROW(16);
	return row;
}

/* Records the current frame, and moves to its caller. */
SHARED_INLINE enum stack_end walk_step(struct walk_port *port)
{
	struct walk *walk = &port->walk;
	uint32_t depth = walk->depth;
	uint64_t frame = 0, row = 0;

	if (depth >= STACK_MAX_FRAMES)
		return STACK_TOO_DEEP;

	/* A call that never returns may be the last instruction of its function. */
	enum stack_end end = port_locate(port, walk->pc - !walk->interrupted, &frame, &row);

	if (!frame)
		return end;
	walk->frames[depth] = frame;
	walk->depth = depth + 1;
	if (end != STACK_GOES_ON)
		return end;

	if (UNWIND_ROW_KIND(row) == UNWIND_FRAME_POINTER && !FRAME_IS_FILE(frame))
		row = step_jit_row(port, row);
	else if (UNWIND_ROW_KIND(row) == UNWIND_OLD_GO_SWITCH)
		row = step_to_goroutine(port);
	switch (UNWIND_ROW_KIND(row)) {
	case UNWIND_NONE:
		return STACK_NO_UNWIND_DATA;
	case UNWIND_UNSUPPORTED:
		return STACK_UNSUPPORTED_RULE;
	case UNWIND_ROOT:
		return STACK_WHOLE;
	case UNWIND_SIGNAL:
		/* The kernel made this return address, so no call comes before it. */
		walk->frames[depth] = frame + !walk->interrupted;
		return step_signal(port);
	case UNWIND_FRAME_POINTER:
		return step_frame_pointer(port, FRAME_IS_FILE(frame));
	default:
		return step_by_rule(port, UNWIND_ROW_KIND(row), row);
	}
}
