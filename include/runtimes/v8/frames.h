/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The native frames that may be V8's. Its compiled code and its builtins keep frame pointers, so
 * the native walk has passed through them, unless it has stopped for want of a table.
 */
#pragma once

#include "runtimes/v8/heap.h"

/* A frame ends with its caller's frame pointer, and the return address. */
#define V8_LINK_BYTES 16

SHARED_INLINE void v8_take_walked_frame(struct v8_walk *walk, const struct walk *native)
{
	struct v8_frame *frame = &walk->frame;
	uint64_t top = walk->common.registers.general[ARCH_STACK_POINTER];
	uint32_t index = walk->native;

	frame->pc = native->frames[index % STACK_MAX_FRAMES];
	frame->start = top + (uint32_t)(native->stack_pointers[index % STACK_MAX_FRAMES] - top);
	frame->end = top + (uint32_t)(native->stack_pointers[(index + 1) % STACK_MAX_FRAMES] - top);
	frame->has_frame_pointer = walk_used_frame_pointer(native, index);
	if (frame->pc < FRAME_IN_RUNTIME)
		frame->kind = V8_COMPILED_CODE;
	else
		frame->kind = frame->has_frame_pointer ? V8_BUILTIN_CODE : V8_OTHER_CODE;
}

/*
 * Moves walk->frame to the frame of index walk->native. False at the end. The stack of a walk that
 * lacks a table is copied and unwound later, when V8's objects may have moved; so their frames are
 * found now, by frame pointers, which Node's C++ keeps too.
 */
RUNTIME_FUNCTION int v8_next_frame(struct v8_walk *walk)
{
	const struct walk *native = walk ? runtime_native_walk(&walk->common) : NULL;

	if (!native)
		return false;
	if (walk->native + 1 < native->depth) {
		v8_take_walked_frame(walk, native);
		return true;
	}
	if (native->end != STACK_TABLE_NOT_READY || !native->depth)
		return false;

	struct v8_frame *frame = &walk->frame;
	uint64_t frame_pointer = native->registers[ARCH_FRAME_POINTER];

	if (walk->native < native->depth) {
		frame->pc = native->pc - !native->interrupted;
		frame->start = native->registers[ARCH_STACK_POINTER];
		if (native->saved & 1U << ARCH_FRAME_POINTER)
			frame_pointer = v8_word(walk, frame_pointer);
	} else {
		frame->pc = runtime_code_address(&walk->common,
						 v8_word(walk, frame->end - sizeof(uint64_t))) -
			    1;
		frame->start = frame->end;
		frame_pointer = v8_word(walk, frame->end - V8_LINK_BYTES);
	}
	frame->end = frame_pointer + V8_LINK_BYTES;
	frame->kind = V8_ANY_CODE;
	frame->has_frame_pointer = true;
	return frame_pointer >= frame->start;
}

/* Where the leaf mostly returns to, if it has no frame. */
SHARED_INLINE uint64_t v8_leaf_return_address(struct v8_walk *walk)
{
	const uint64_t *registers = walk->common.registers.general;

	return ARCH_HAS_LINK_REGISTER
		       ? runtime_code_address(&walk->common, registers[ARCH_SECOND_REGISTER])
		       : v8_word(walk, registers[ARCH_STACK_POINTER]);
}
