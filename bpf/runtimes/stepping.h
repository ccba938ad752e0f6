/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs of a runtime whose compiled code cannot be unwound without it. The sampler stops at
 * JIT code, and goes on from where these leave its walk.
 */
#pragma once

#include "runtimes/walker.h"

/* Places by PID, from user space: a walk that starts in JIT code never meets the runtime's file. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, uint32_t);
	__type(value, uint64_t);
} places SEC(".maps");

VERIFIED_ONCE uint64_t listed_place(void)
{
	uint32_t pid = task_visible_pid(bpf_get_current_task_btf());
	uint64_t *place = bpf_map_lookup_elem(&places, &pid);

	return place ? *place : 0;
}

/* User space cannot step through the runtime's frames in a copy, so it starts beyond them. */
SHARED_INLINE void send_walked_part(struct runtime_stack *stack, struct unwinder *unwinder,
				    uint32_t context)
{
	uint64_t count = stack->count;

	opaque(count);
	if (count <= STACK_MAX_FRAMES &&
	    bpf_probe_read_kernel(stack->words, count * 8, unwinder->walk.frames) == 0)
		unwinder->runtime_token = send_ahead_of_copy(stack, context);
}

SHARED_INLINE int step_frames(uint32_t context)
{
	struct unwinder *unwinder = unwinder_of(context);
	struct runtime_work *work = runtime_work_of(context);

	if (!unwinder || !work || unwinder->registers.is_32_bit)
		return 0;

	struct walk *walk = &unwinder->walk;
	struct runtime_stack *stack = &work->walk.stack;

	if (walk->end == STACK_TABLE_NOT_READY && unwinder->was_handed_back)
		send_walked_part(stack, unwinder, context);
	if (walk->end != STACK_AT_JIT_CODE)
		return 0;

	uint64_t place = find_interpreter(&unwinder->code, current_process_key()) ?: listed_place();

	if (!place)
		return 0;
	walk_runtime(work, unwinder, context, place);
	/* The runtime's reads are not logged, so no later wait may reuse this stack. */
	unwinder->reads.count = READS_NOT_LOGGED;
	unwinder->was_handed_back = walk->end == STACK_GOES_ON;
	stack->count = walk->depth;
	stack->next = (struct native_frame){ walk->pc, walk->registers[ARCH_STACK_POINTER],
					     walk->registers[ARCH_FRAME_POINTER] };
	return 0;
}

WALKER_PROGRAMS(step_frames)
