/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs of a runtime whose frames replace some of a native stack that has been walked. */
#pragma once

#include "runtimes/walker.h"

VERIFIED_ONCE int merge_one(struct runtime_work *work, struct walk *walk)
{
	return work && walk && merge_step(&work->merge, walk, &work->walk.stack);
}

struct merge_loop {
	struct runtime_work *work;
	struct walk *walk;
};

static long merge_next(uint32_t index, struct merge_loop *loop)
{
	return !merge_one(loop->work, loop->walk);
}

SHARED_INLINE void merge_into(struct walk *walk, struct runtime_work *work)
{
	merge_start(&work->merge);
	bpf_loop(MERGE_MOST_STEPS, merge_next, &(struct merge_loop){ work, walk }, 0);

	uint64_t depth = work->merge.depth;

	opaque(depth);
	if (depth > STACK_MAX_FRAMES ||
	    bpf_probe_read_kernel(walk->frames, depth * 8, work->merge.frames) != 0)
		return;
	walk->depth = depth;
	if (work->merge.is_cut)
		walk->end = STACK_TOO_DEEP;
}

SHARED_INLINE int add_frames(uint32_t context)
{
	struct unwinder *unwinder = unwinder_of(context);
	struct runtime_work *work = runtime_work_of(context);

	if (!unwinder || !work || unwinder->registers.is_32_bit)
		return 0;

	uint64_t place = find_interpreter(&unwinder->code, current_process_key());

	if (!place)
		return 0;
	walk_runtime(work, unwinder, context, place);
	/* The same native words do not mean the same frames, so no later wait may reuse these. */
	unwinder->reads.count = 0;
	if (!work->walk.stack.count)
		return 0;
	if (unwinder->walk.end == STACK_TABLE_NOT_READY)
		unwinder->runtime_token = send_ahead_of_copy(&work->walk.stack, context);
	else
		merge_into(&unwinder->walk, work);
	return 0;
}

WALKER_PROGRAMS(add_frames)
