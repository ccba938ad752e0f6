/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Applies the rows that mean the same on every architecture. The includer has the port that
 * stepper/step.h describes, and defines these as registers of a walk:
 *
 *   ARCH_STACK_POINTER, ARCH_FRAME_POINTER   ARCH_RESULT_REGISTER, for that of a system call
 *   ARCH_SECOND_REGISTER, for a row's second slot; ARCH_HAS_LINK_REGISTER says whether it is one
 *   ARCH_SIGNATURE_BITS, those that a signed return address uses on any kernel; 0 if none is signed
 *
 * `word` is always the walk's word_bytes. A caller that knows it gets code for just that size.
 */
#pragma once

#include "stepper/walk.h"

/* A bit for each further register that callees are taken to leave alone. */
#ifndef ARCH_UNTOUCHED_REGISTERS
#define ARCH_UNTOUCHED_REGISTERS 0
#endif

#define REGISTER_BIT(number) (1U << (number))
/* A call overwrites the link register, so only an interrupted frame still has it. */
#define KEPT_REGISTERS                                                                             \
	(REGISTER_BIT(ARCH_FRAME_POINTER) | ARCH_UNTOUCHED_REGISTERS |                             \
	 (ARCH_HAS_LINK_REGISTER ? 0 : REGISTER_BIT(ARCH_SECOND_REGISTER)))

/* A 32-bit word is a half of an aligned read. It has no branch, for the verifier. */
SHARED_INLINE bool step_read(struct walk_port *port, uint64_t word, uint64_t address,
			     uint64_t *value)
{
	uint64_t skipped = address & word & 4;

	if (!port_read(port, address - skipped, value))
		return false;
	*value = *value >> 8 * skipped & ~0UL >> 8 * (word & 4);
	return true;
}

SHARED_INLINE enum stack_end step_register(struct walk_port *port, uint64_t word, uint32_t number,
					   uint64_t *value)
{
	struct walk *walk = &port->walk;

	if (!(walk->known & REGISTER_BIT(number)))
		return STACK_UNSUPPORTED_RULE;
	*value = walk->registers[number % UNWIND_REGISTERS];
	if (walk->saved & REGISTER_BIT(number) && !step_read(port, word, *value, value))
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

/* The addresses that a row's slots count from. `fp` is 0 if it is not known. */
struct slot_origins {
	uint64_t cfa, base, fp;
};

SHARED_INLINE void step_restore(struct walk *walk, uint64_t word, uint32_t number, uint32_t slot,
				struct slot_origins from)
{
	if (slot == UNWIND_SLOT_SAME)
		return;
	if (slot < (ARCH_HAS_LINK_REGISTER ? UNWIND_SLOT_BY_BASE : UNWIND_SLOT_BY_FP))
		step_saved_at(walk, number, from.cfa - word * slot);
	else if (slot < UNWIND_SLOT_BY_FP)
		step_saved_at(walk, number, from.base + word * (slot - UNWIND_SLOT_BY_BASE));
	else if (slot != UNWIND_SLOT_LOST && from.fp)
		step_saved_at(walk, number, from.fp - word * (slot - UNWIND_SLOT_BY_FP));
	else
		walk->known &= ~REGISTER_BIT(number);
}

SHARED_INLINE uint64_t step_strip(const struct walk *walk, uint64_t return_address)
{
	return return_address &
	       ~(ARCH_SIGNATURE_BITS ? ARCH_SIGNATURE_BITS | walk->signature_mask : 0);
}

/* Makes the caller current, once the registers that it keeps are restored. */
SHARED_INLINE void step_return(struct walk *walk, uint64_t cfa, uint64_t return_address)
{
	walk->pc = step_strip(walk, return_address);
	walk->interrupted = false;
	walk->registers[ARCH_STACK_POINTER] = cfa;
	walk->known = (walk->known & KEPT_REGISTERS) | REGISTER_BIT(ARCH_STACK_POINTER);
	walk->saved &= KEPT_REGISTERS;
}

/* The kind is the row's. A caller that knows it gets code for just that one. */
SHARED_INLINE enum stack_end step_by_rule(struct walk_port *port, uint64_t word, uint32_t kind,
					  uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t sp = walk->registers[ARCH_STACK_POINTER];
	uint64_t base = sp, return_address = 0, fp = 0;
	enum stack_end end = STACK_GOES_ON;

	if (kind != UNWIND_PLT && UNWIND_ROW_BASE(row) != ARCH_STACK_POINTER)
		end = step_register(port, word, UNWIND_ROW_BASE(row), &base);
	if (end != STACK_GOES_ON)
		return end;

	uint64_t cfa = base + UNWIND_ROW_OFFSET(row);

	if (kind == UNWIND_PLT) {
		cfa = sp + ((int64_t)(walk->pc % 16) >= UNWIND_ROW_OFFSET(row) ? 2 * word : word);
	} else if (kind == UNWIND_DEREF || kind == UNWIND_DEREF_PLUS_8) {
		if (!step_read(port, word, cfa, &cfa))
			return STACK_UNREADABLE;
		cfa += kind == UNWIND_DEREF ? 0 : 8;
	}
	if (kind == UNWIND_IN_REGISTER) {
		return_address = base;
		base = sp;
		cfa = sp + UNWIND_ROW_OFFSET(row);
	} else if (!ARCH_HAS_LINK_REGISTER) {
		if (cfa == sp)
			return STACK_BAD_ADDRESS;
		if (!step_read(port, word, cfa - word, &return_address))
			return STACK_UNREADABLE;
	}

	bool needs_fp = UNWIND_ROW_FP_SLOT(row) >= UNWIND_SLOT_BY_FP ||
			UNWIND_ROW_SECOND_SLOT(row) >= UNWIND_SLOT_BY_FP;

	if (needs_fp && step_register(port, word, ARCH_FRAME_POINTER, &fp) != STACK_GOES_ON)
		fp = 0;

	struct slot_origins from = { cfa, base, fp };

	step_restore(walk, word, ARCH_FRAME_POINTER, UNWIND_ROW_FP_SLOT(row), from);
	step_restore(walk, word, ARCH_SECOND_REGISTER, UNWIND_ROW_SECOND_SLOT(row), from);
	if (ARCH_HAS_LINK_REGISTER && kind != UNWIND_IN_REGISTER)
		end = step_register(port, word, ARCH_SECOND_REGISTER, &return_address);
	step_return(walk, cfa, return_address);
	return end;
}
