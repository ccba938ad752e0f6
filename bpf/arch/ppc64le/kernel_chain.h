/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * After an interrupted address, POWER's kernel gives the link register and then the return address
 * that is saved for the newest frame, without knowing which of the two is valid. It writes 0 for
 * one that repeats the other. A link register that points back into the interrupted function is
 * dropped by user/symbol/link_frames.c. The rest is seen here, from the code that runs next.
 */
#pragma once

#include "arch/ppc64le/words.h"
#include "stepper/walk.h"
#include "task.h"

/* Enough for an epilogue that restores every register. */
#define WORDS_AHEAD 32

/* `first` is the index of the chain's first address, and `regs_at` has the sample's registers. */
__noinline int arch_mend_chain(struct walk *walk, uint32_t first, uint64_t regs_at)
{
	const struct pt_regs *regs = (void *)regs_at;
	uint64_t pc = 0, sp = 0, caller_sp = 0;
	uint32_t code[WORDS_AHEAD];
	bool restores_link = false;

	if (!walk || bpf_probe_read_kernel(&pc, 8, &regs->nip) ||
	    bpf_probe_read_kernel(&sp, 8, &regs->gpr[1]))
		return 0;

	uint64_t *chain = &walk->frames[first & 1];

	/* The kernel has put SIAR there, but the callers are those of the interrupt. */
	chain[0] = pc;
	if (bpf_probe_read_kernel(code, sizeof(code), (void *)pc) ||
	    bpf_probe_read_kernel(&caller_sp, 8, (void *)sp))
		return 0;
	for (int i = 0; i < WORDS_AHEAD; i++) {
		uint32_t word = code[i];

		if (power_grows_stack(word) || power_shrinks_stack(word))
			break;
		/* In a prologue: the frame is made, and the slot still has an old address. */
		if (word == POWER_STD(0, caller_sp - sp + POWER_RETURN_SLOT, 1)) {
			chain[2] = 0;
			break;
		}
		restores_link |= POWER_IS_MTLR(word);
		if (!power_is_branch(word))
			continue;
		/* In an epilogue: the frame is gone, and only the slot has the return address. */
		if (restores_link && power_is_unconditional(word) && !power_is_call(word))
			bpf_probe_read_kernel(&chain[1], 8, (void *)(sp + POWER_RETURN_SLOT));
		break;
	}
	return 0;
}
