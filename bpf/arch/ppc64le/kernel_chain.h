/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * After an interrupted address, POWER's kernel gives the link register, and then the return address
 * that is saved for the newest frame. Either may be stale, and it cannot tell. The code that runs
 * next can. An entry of 0 is no frame. The includer defines IS_CHAIN_MARKER.
 */
#pragma once

#include "arch/ppc64le/words.h"
#include "stepper/walk.h"
#include "task.h"

#define MOST_WORDS_AHEAD 128

enum answer {
	UNANSWERED,
	ANSWER_NO,
	ANSWER_YES,
};

struct look_ahead {
	uint64_t pc;
	uint64_t way_out; /* where the latest conditional jump forwards leads, or 0 */
	uint32_t
		saving; /* the instruction that would save the return address from within a frame */
	uint32_t has_frame, link_is_caller; /* each an enum answer; the first one holds */
};

SHARED_INLINE uint64_t kernel_word(uint64_t address)
{
	uint64_t word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

SHARED_INLINE void give_answer(uint32_t *question, enum answer answer)
{
	if (*question == UNANSWERED)
		*question = answer;
}

/* Any path gives the same answers, so a conditional jump is taken only to get out of a loop. */
static long look_at_next(uint32_t index, struct look_ahead *ahead)
{
	uint32_t word = kernel_word(ahead->pc);

	if (power_grows_stack(word) || POWER_IS_TO_LINK(word))
		give_answer(&ahead->has_frame, ANSWER_NO);
	else if (power_shrinks_stack(word) || power_is_call(word))
		give_answer(&ahead->has_frame, ANSWER_YES);
	if (POWER_IS_MTLR(word) || power_is_call(word))
		give_answer(&ahead->link_is_caller, ANSWER_NO);
	else if (POWER_IS_MFLR(word) || POWER_IS_TO_LINK(word) || word == ahead->saving ||
		 word == POWER_STD(0, POWER_RETURN_SLOT, 1))
		give_answer(&ahead->link_is_caller, ANSWER_YES);
	if (POWER_OPCODE(word) == POWER_OP_BC && POWER_DISPLACEMENT(word) > 0)
		ahead->way_out = ahead->pc + POWER_DISPLACEMENT(word);
	if (power_falls_through(word)) {
		ahead->pc += POWER_BYTES;
	} else if (POWER_OPCODE(word) == POWER_OP_B &&
		   (POWER_JUMP_DISTANCE(word) > 0 || !ahead->way_out)) {
		ahead->pc += POWER_JUMP_DISTANCE(word);
	} else {
		ahead->pc = ahead->way_out;
		ahead->way_out = 0;
	}
	return !ahead->pc || (ahead->has_frame && ahead->link_is_caller);
}

/* `first` is the index of the chain's first address, and `regs_at` has the sample's registers. */
__noinline int arch_mend_chain(struct walk *walk, uint32_t first, uint64_t regs_at)
{
	if (!walk)
		return 0;

	const struct pt_regs *regs = (void *)regs_at;
	uint64_t *chain = &walk->frames[first & 1];
	uint64_t sp = kernel_word((uint64_t)&regs->gpr[1]), caller_sp = kernel_word(sp);
	struct look_ahead ahead = { kernel_word((uint64_t)&regs->nip),
				    .saving = POWER_STD(0, caller_sp - sp + POWER_RETURN_SLOT, 1) };

	/* The kernel has put SIAR there, but the callers are those of the interrupt. */
	chain[0] = ahead.pc;
	/* The frame is that of an earlier interrupt. */
	if (IS_CHAIN_MARKER(chain[1]))
		return 0;
	bpf_loop(MOST_WORDS_AHEAD, look_at_next, &ahead, 0);
	if (!ahead.has_frame || !ahead.link_is_caller)
		return 0;
	if (ahead.link_is_caller == ANSWER_NO)
		chain[1] = kernel_word((ahead.has_frame == ANSWER_YES ? caller_sp : sp) +
				       POWER_RETURN_SLOT);
	if (ahead.has_frame == ANSWER_YES && !IS_CHAIN_MARKER(chain[2]))
		chain[2] = 0;
	return 0;
}

struct sleepers_walk {
	struct walk *walk;
	uint64_t frame;
};

static long add_sleepers_frame(uint32_t index, struct sleepers_walk *sleeper)
{
	uint64_t caller = kernel_word(sleeper->frame);
	uint64_t *entry = &sleeper->walk->frames[index % STACK_MAX_FRAMES];

	/* The last frame leads to 0, or to the user's stack. */
	if (caller <= sleeper->frame) {
		*entry = 0;
		return 1;
	}
	*entry = kernel_word(caller + POWER_RETURN_SLOT);
	sleeper->frame = caller;
	return 0;
}

/*
 * In place of bpf_get_task_stack, which here gives nothing for a kernel thread, and starts with a
 * stale slot for others. It leaves out the switch itself, as the scheduler's hook does.
 */
SHARED_INLINE long arch_take_sleepers_chain(struct task_struct *task, struct walk *walk,
					    uint32_t bytes)
{
	struct sleepers_walk sleeper = { walk, kernel_word(task->thread.ksp) };

	return 8 * bpf_loop(bytes / 8, add_sleepers_frame, &sleeper, 0);
}
