/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the JavaScript functions of a native stack, through the port that runtimes/runtime.h
 * describes. Nothing that it reads is trusted.
 */
#pragma once

#include "runtimes/merge.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/describe.h"
#include "runtimes/v8/frames.h"

#define V8_MOST_WORK 32768
/* On a frame: it is the caller of its native frame, and does not take that one's place. */
#define V8_IS_CALLER (1UL << 63)

/* A frame as v8_make_frame wants it. */
#define V8_PLACE(form, offset) ((uint64_t)(offset) << 8 | 0x80 | (form))

SHARED_INLINE uint64_t v8_frame_at(struct v8_walk *walk, uint64_t place)
{
	return place ? v8_make_frame(walk, place & 0x7f, place >> 8) : 0;
}

/* Of walk->code, whose function has been read. */
SHARED_INLINE uint64_t v8_place_in_code(const struct v8_walk *walk)
{
	uint64_t offset = walk->code.pc - walk->code.start;

	if (walk->code.kind == v8_layout(walk)->baseline_kind)
		return V8_PLACE(V8_BASELINE, offset);
	/* A frame whose code was given up returns to an exit at its end, which has no position. */
	if (offset + 1 >= walk->code.exits)
		return V8_PLACE(V8_FUNCTION, 0);
	return V8_PLACE(walk->code.kind == v8_layout(walk)->baseline_kind + 1UL ? V8_MAGLEV
										: V8_OPTIMISED,
			offset);
}

/* 0 unless the frame is interpreted. The offset counts from the tagged address of the bytecode. */
RUNTIME_FUNCTION uint64_t v8_place_in_bytecode(struct v8_walk *walk, uint64_t offset)
{
	if (!walk || (uint32_t)walk->slots.bytecode_offset ||
	    v8_read_object(walk, walk->slots.bytecode, V8_ARRAY_DATA) !=
		    v8_layout(walk)->bytecode_type)
		return 0;
	offset -= v8_layout(walk)->bytecode_start - 1;
	/* The check of the stack at a function's start is at -1. */
	offset += offset == ~0UL;
	return offset < v8_field(walk, V8_ARRAY_LENGTH) >> 32 ? V8_PLACE(V8_INTERPRETED, offset)
							      : 0;
}

/* Whether walk->code is that of the frame's closure, which has been read. */
RUNTIME_FUNCTION int v8_code_is_the_frames(struct v8_walk *walk)
{
	if (!walk)
		return false;
	if (walk->code.kind == v8_layout(walk)->baseline_kind)
		return walk->code.object == walk->function.data;

	uint64_t hash = walk->function.hash;

	if (v8_read_optimised(walk) && walk->function.hash == hash)
		return true;
	if (!v8_read_closure(walk))
		walk->function.scope = 0;
	return false;
}

/* The function of the frame, when the code that runs is a builtin's or has no frame of its own. */
SHARED_INLINE uint64_t v8_function_below(struct v8_walk *walk, bool is_leaf)
{
	const struct v8_layout *layout = v8_layout(walk);
	const uint64_t *registers = walk->common.registers.general;
	uint64_t place;

	if (!v8_is_object(walk->slots.context) || !v8_read_closure(walk))
		return 0;
	if (is_leaf &&
	    registers[V8_WALK_REGISTER(layout->bytecode_register)] == walk->slots.bytecode &&
	    (place = v8_place_in_bytecode(
		     walk, registers[V8_WALK_REGISTER(layout->bytecode_offset_register)])))
		return v8_frame_at(walk, place);
	if (is_leaf && v8_find_code(walk, v8_leaf_return_address(walk) - 1, V8_LONGEST_GUESS) &&
	    v8_code_is_the_frames(walk))
		return v8_frame_at(walk, v8_place_in_code(walk)) | V8_IS_CALLER;
	place = v8_place_in_bytecode(walk, walk->slots.bytecode_offset >> 32);
	/* A frame of C++ may have a closure in the same place. */
	if (!place && walk->frame.kind == V8_ANY_CODE)
		return 0;
	return v8_frame_at(walk, place ?: V8_PLACE(V8_FUNCTION, 0)) |
	       (place && !is_leaf ? 0 : V8_IS_CALLER);
}

/* Adds a frame for the current native one. */
RUNTIME_FUNCTION int v8_add_frame(struct v8_walk *walk, uint64_t frame)
{
	if (!walk || !(frame & ~V8_IS_CALLER))
		return 0;

	struct runtime_stack *stack = &walk->common.stack;

	if (runtime_stack_is_full(stack)) {
		stack->is_cut = true;
		return 0;
	}
	if (stack->used == stack->count) {
		walk->group_start = walk->frame.start;
		walk->group_keeps_first = frame >= V8_IS_CALLER;
		walk->group_frames = 0;
	}
	runtime_stack_add(stack, frame & ~V8_IS_CALLER);
	return 1;
}

SHARED_INLINE void v8_end_group(struct v8_walk *walk)
{
	runtime_stack_end_span(&walk->common.stack, walk->group_start, walk->group_frames,
			       walk->group_keeps_first);
}

/* Compiled code that was interrupted may be making or leaving its frame. */
SHARED_INLINE bool v8_add_compiled_leaf(struct v8_walk *walk)
{
	bool has_closure = v8_is_object(walk->slots.context) && v8_read_closure(walk);

	if (!v8_find_code(walk, walk->frame.pc, has_closure ? V8_LONGEST_CODE : V8_LONGEST_GUESS))
		return false;
	if (walk->code.kind == V8_REGEXP_KIND)
		return v8_add_frame(walk, v8_make_frame(walk, V8_REGEXP, 0));

	bool is_own = has_closure && v8_code_is_the_frames(walk), has_added = false;

	/* Baseline code does not tell its function, so its first instructions count as the call. */
	if (is_own || v8_read_optimised(walk))
		has_added = v8_add_frame(walk, v8_frame_at(walk, v8_place_in_code(walk)));
	if (is_own || !has_closure)
		return has_added;
	return v8_add_frame(walk, v8_function_below(walk, true) & ~V8_IS_CALLER) | has_added;
}

SHARED_INLINE uint64_t v8_compiled_caller(struct v8_walk *walk)
{
	bool has_code = v8_find_code(walk, walk->frame.pc, V8_LONGEST_CODE);

	if (has_code && v8_read_optimised(walk))
		return v8_frame_at(walk, v8_place_in_code(walk));
	if (!v8_read_closure(walk))
		return 0;
	return v8_frame_at(walk, has_code && walk->code.kind == v8_layout(walk)->baseline_kind
					 ? v8_place_in_code(walk)
					 : V8_PLACE(V8_FUNCTION, 0));
}

/* Whether the frame, which may run any code, proves to run its closure's compiled code. */
SHARED_INLINE bool v8_proves_compiled(struct v8_walk *walk)
{
	if (walk->frame.pc == walk->other_pc || !v8_read_closure(walk))
		return false;
	if (v8_find_code(walk, walk->frame.pc, V8_LONGEST_GUESS))
		return v8_code_is_the_frames(walk);
	walk->other_pc = walk->frame.pc;
	return false;
}

/* False if the native frame stays as it is. */
SHARED_INLINE bool v8_take_frame(struct v8_walk *walk, bool is_leaf)
{
	const struct v8_frame *frame = &walk->frame;
	uint64_t bytes = frame->end - frame->start;

	if (frame->kind == V8_OTHER_CODE || bytes > MERGE_MOST_FRAME_BYTES)
		return false;
	/* Until it has these four words, a frame has no closure. */
	if (!frame->has_frame_pointer || bytes < 4 * sizeof(uint64_t) ||
	    !runtime_read(&walk->common, &walk->slots, sizeof(walk->slots),
			  frame->end - V8_LINK_BYTES - sizeof(walk->slots)))
		walk->slots.context = 0;
	if (frame->kind == V8_COMPILED_CODE && is_leaf)
		return v8_add_compiled_leaf(walk);
	if (!v8_is_object(walk->slots.context))
		return false;

	/* Recursion meets the same calls again. */
	uint64_t key = hash_step(hash_step(frame->pc, walk->slots.function),
				 frame->kind == V8_COMPILED_CODE ? 0 : walk->slots.bytecode_offset);
	uint64_t slot = key % V8_CACHED_FRAMES;

	if (walk->frame_keys[slot] != key) {
		bool is_compiled =
			frame->kind == V8_COMPILED_CODE ||
			(frame->kind == V8_ANY_CODE && !is_leaf && v8_proves_compiled(walk));

		walk->frames[slot] =
			is_compiled ? v8_compiled_caller(walk) : v8_function_below(walk, is_leaf);
		walk->frame_keys[slot] = is_leaf ? 0 : key;
	}
	if (walk->frames[slot] >= V8_IS_CALLER)
		v8_end_group(walk);
	return v8_add_frame(walk, walk->frames[slot]);
}

RUNTIME_FUNCTION int v8_frame_step(struct v8_walk *walk)
{
	if (!walk || walk->common.stack.is_cut || !v8_next_frame(walk))
		return false;
	if (v8_take_frame(walk, !walk->native++))
		walk->group_frames++;
	else
		v8_end_group(walk);
	return true;
}

RUNTIME_LOOP(v8_follow_frames, struct v8_walk, v8_frame_step)

/* Fills walk->common.stack, which is empty at first. */
SHARED_INLINE void v8_walk_thread(struct v8_walk *walk)
{
	__builtin_memset(walk->types, 0, sizeof(walk->types));
	__builtin_memset(walk->frame_keys, 0, sizeof(walk->frame_keys));
	walk->work_left = V8_MOST_WORK;
	walk->pieces_left = V8_PIECES_PER_WALK;
	walk->function.script = walk->other_pc = walk->native = 0;
	v8_follow_frames(walk, STACK_MAX_FRAMES);
	v8_end_group(walk);
}
