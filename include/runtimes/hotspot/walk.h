/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Takes a native walk through HotSpot's frames, by the port that runtimes/runtime.h describes.
 * Nothing that it reads is trusted.
 */
#pragma once

#include "runtimes/hotspot/steps.h"

RUNTIME_FUNCTION int hotspot_step(struct hotspot_walk *walk)
{
	struct walk *native = walk ? runtime_native_walk(&walk->common) : NULL;

	if (!native)
		return false;

	uint64_t sp = walk->at.sp;
	int end = STACK_AT_JIT_CODE;

	walk->frame = 0;
	if (native->depth >= STACK_MAX_FRAMES) {
		end = STACK_TOO_DEEP;
	} else if (hotspot_is_interpreter(walk, walk->at.pc)) {
		if (walk->is_leaf)
			end = hotspot_step_between_frames(walk);
		if (end == STACK_AT_JIT_CODE)
			end = hotspot_step_interpreted(walk);
	} else if (!hotspot_find_blob(walk)) {
		end = STACK_BAD_ADDRESS;
	} else {
		end = hotspot_blob_is_nmethod(walk) ? hotspot_step_compiled(walk)
						    : hotspot_step_stub(walk);
	}
	if (walk->frame) {
		uint64_t depth = native->depth++ % STACK_MAX_FRAMES;

		native->frames[depth] = walk->frame;
		native->stack_pointers[depth] = sp;
	}
	native->end = end;
	walk->is_leaf = walk->is_interrupted = false;
	return end == STACK_GOES_ON && hotspot_heap_of(walk, walk->at.pc);
}

RUNTIME_LOOP(hotspot_follow_frames, struct hotspot_walk, hotspot_step)

/* 0 if it is not known. */
SHARED_INLINE uint64_t hotspot_register(struct hotspot_walk *walk, const struct walk *native,
					uint32_t number)
{
	uint64_t value = native->known >> number & 1 ? native->registers[number] : 0;

	return value && native->saved >> number & 1 ? hotspot_word(walk, value) : value;
}

SHARED_INLINE void hotspot_walk_thread(struct hotspot_walk *walk)
{
	struct walk *native = runtime_native_walk(&walk->common);

	if (!native || !hotspot_load_vm(walk) || !hotspot_heap_of(walk, native->pc))
		return;
	walk->interpreter_bytes = hotspot_read(walk, walk->vm.interpreter_bytes_place, 4);
	walk->at = (struct native_frame){ native->pc, native->registers[ARCH_STACK_POINTER],
					  hotspot_register(walk, native, ARCH_FRAME_POINTER) };
	if (ARCH_HAS_LINK_REGISTER)
		walk->link = runtime_code_address(
			&walk->common, hotspot_register(walk, native, ARCH_SECOND_REGISTER));
	walk->is_interrupted = native->interrupted;
	walk->is_leaf = !native->depth;
	walk->callee_is_method = false;
	walk->method = walk->method_id = walk->bytecode_count = 0;
	/* Only a leaf adds no frame, and the last step finds the stack too deep. */
	hotspot_follow_frames(walk, STACK_MAX_FRAMES + 2);
	native->pc = walk->at.pc;
	native->registers[ARCH_STACK_POINTER] = walk->at.sp;
	native->registers[ARCH_FRAME_POINTER] = walk->at.fp;
	native->known = 1U << ARCH_STACK_POINTER | 1U << ARCH_FRAME_POINTER;
	native->saved = 0;
	native->interrupted = false;
}
