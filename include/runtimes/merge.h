/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Puts each group of a runtime's frames in the place of the native frames that run it. */
#pragma once

#include "runtimes/runtime.h"
#include "stepper/walk.h"

/* A larger distance between two frames is one between two stacks, as at a signal's handler. */
#define MERGE_MOST_FRAME_BYTES 65536
#define MERGE_MOST_STEPS (2 * STACK_MAX_FRAMES + 1)

struct runtime_merge {
	uint32_t native, word; /* the next of each to take */
	uint32_t depth;
	uint32_t is_cut;
	uint64_t frames[STACK_MAX_FRAMES];
};

SHARED_INLINE void merge_start(struct runtime_merge *merge)
{
	merge->native = merge->word = merge->depth = merge->is_cut = 0;
}

SHARED_INLINE bool frame_holds(const struct walk *walk, uint32_t index, uint32_t address)
{
	uint32_t start = walk->stack_pointers[index % STACK_MAX_FRAMES];
	uint32_t bytes = walk->stack_pointers[(index + 1) % STACK_MAX_FRAMES] - start;

	return index + 1 < walk->depth && bytes <= MERGE_MOST_FRAME_BYTES &&
	       address - start < bytes;
}

/* False at the end. From a group that no native frame holds, the frames stay native. */
SHARED_INLINE bool merge_step(struct runtime_merge *merge, const struct walk *walk,
			      const struct runtime_stack *stack)
{
	bool has_word = merge->word < stack->count;
	uint64_t frame = has_word ? stack->words[merge->word % STACK_MAX_FRAMES] : 0;

	if (merge->native >= walk->depth)
		return false;
	if (merge->depth >= STACK_MAX_FRAMES || (!has_word && stack->is_cut)) {
		merge->is_cut = true;
		return false;
	}
	if (FRAME_IS_RUNTIME(frame)) {
		merge->word++;
	} else if (has_word && frame_holds(walk, merge->native, frame)) {
		uint32_t first = merge->native;

		merge->word++;
		merge->native += GROUP_NATIVE_FRAMES(frame);
		if (!(frame & GROUP_KEEPS_FIRST))
			return true;
		frame = walk->frames[first % STACK_MAX_FRAMES];
	} else {
		frame = walk->frames[merge->native++ % STACK_MAX_FRAMES];
	}
	merge->frames[merge->depth++ % STACK_MAX_FRAMES] = frame;
	return true;
}
