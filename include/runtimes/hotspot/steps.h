/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds the callers of HotSpot's frames. A step sets walk->frame if it knows the frame, moves
 * walk->at to the caller, and returns an enum stack_end. The architecture's hotspot_frames.h has
 *
 *   struct hotspot_interpreted, HOTSPOT_FIXED_BYTES and HOTSPOT_BYTECODE_REGISTER;
 *   hotspot_step_between_frames(), for an interpreted leaf;
 *   hotspot_built(), which is HOTSPOT_BUILT_UNKNOWN unless a frame is being made or taken down;
 *   and for use after it, hotspot_pc_after_jump(), hotspot_return_by_size() and
 *   hotspot_return_from_unsized().
 */
#pragma once

#include "hotspot_frames.h"

/* ContinuationEntry, which the JVM's table leaves out: its size, and the place of `_argsize`. */
#define HOTSPOT_ENTRY_BYTES 64
#define HOTSPOT_ENTRY_ARGUMENT_WORDS 36
#define HOTSPOT_MOST_ARGUMENT_PAIRS 8

RUNTIME_FUNCTION int hotspot_step_interpreted(struct hotspot_walk *walk)
{
	struct hotspot_interpreted frame;

	if (!walk)
		return STACK_BAD_ADDRESS;
	if (walk->at.fp - walk->at.sp > HOTSPOT_MOST_FRAME_BYTES ||
	    !runtime_read(&walk->common, &frame, sizeof(frame), walk->at.fp - HOTSPOT_FIXED_BYTES))
		return STACK_BAD_FRAME_POINTER;
	hotspot_identify_method(walk, frame.method);

	/* The frame's own copy of that register is written only for calls. */
	uint64_t index =
		walk->common.registers.general[HOTSPOT_BYTECODE_REGISTER] - walk->bytecodes;

	if (!walk->is_leaf || index >= walk->bytecode_count)
		index = frame.bytecode - walk->bytecodes;
	walk->frame = hotspot_method_frame(walk, index);
	frame.caller_sp = hotspot_caller_sp(walk, frame.return_address, frame.caller_sp);
	return hotspot_return(
		walk,
		(struct native_frame){ frame.return_address, frame.caller_sp, frame.caller_fp },
		true);
}

RUNTIME_FUNCTION int hotspot_step_compiled(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_BAD_ADDRESS;
	/* Code that was thrown away while it ran returns to a handler, and its frame has the pc. */
	if (!walk->is_interrupted &&
	    (walk->at.pc == hotspot_blob_place(walk, HOTSPOT_NMETHOD_DEOPT_HANDLER) ||
	     walk->at.pc == hotspot_blob_place(walk, HOTSPOT_NMETHOD_DEOPT_MH_HANDLER)))
		walk->at.pc = hotspot_word(
			walk, walk->at.sp + (int32_t)hotspot_blob_member(
						    walk, HOTSPOT_NMETHOD_ORIGINAL_PC));
	if (!hotspot_blob_holds(walk, walk->at.pc))
		return STACK_BAD_ADDRESS;

	int built = hotspot_built(walk);
	uint64_t pc = walk->is_interrupted ? hotspot_pc_after_jump(walk) : walk->at.pc;
	uint64_t frame = hotspot_compiled_frame(walk, pc, built == HOTSPOT_BUILT_UNKNOWN);
	bool is_native = !hotspot_pc_count(walk);

	/* What looked like a return address was none. */
	if (walk->callee_is_method && !is_native && !(frame & HOTSPOT_IS_RECORDED))
		return STACK_BAD_ADDRESS;
	walk->frame = frame & ~HOTSPOT_IS_RECORDED;
	/* The entry of a virtual thread is such a method, and moves its stack pointer. */
	if (is_native && !walk->is_interrupted && walk->at.fp)
		return hotspot_return_by_fp(walk, true);
	return hotspot_return_by_size(walk, built, true);
}

/*
 * A compiled frame that was thawed has the fp of its frozen caller. Above it lie its arguments,
 * and then the virtual thread's entry, which counts them. Gives the entry's fp, else the current.
 */
RUNTIME_FUNCTION uint64_t hotspot_entry_fp(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;
	for (uint64_t pairs = 0; pairs <= HOTSPOT_MOST_ARGUMENT_PAIRS; pairs++) {
		uint64_t entry = walk->at.sp + 16 * pairs, fp = entry + HOTSPOT_ENTRY_BYTES;

		if ((hotspot_read(walk, entry + HOTSPOT_ENTRY_ARGUMENT_WORDS, 4) + 1) / 2 ==
			    pairs &&
		    hotspot_heap_of(walk, hotspot_return_address(walk, fp)))
			return fp;
	}
	return walk->at.fp;
}

RUNTIME_FUNCTION int hotspot_step_stub(struct hotspot_walk *walk)
{
	if (!walk)
		return STACK_BAD_ADDRESS;

	if (walk->at.pc == walk->vm.call_stub_return) {
		walk->frame = hotspot_stub_frame(walk, HOTSPOT_CODE_CALL_STUB);
		return hotspot_return_by_fp(walk, false);
	}
	/* Else a method returns to a stub that native code has called, or that thaws its caller. */
	if (walk->callee_is_method) {
		if (walk->layout.version >= HOTSPOT_VIRTUAL_THREADS)
			walk->at.fp = hotspot_entry_fp(walk);

		bool thaws = hotspot_heap_of(walk, hotspot_return_address(walk, walk->at.fp));

		if (thaws && walk->layout.version < HOTSPOT_VIRTUAL_THREADS)
			return STACK_BAD_ADDRESS;
		walk->frame =
			hotspot_stub_frame(walk, thaws ? HOTSPOT_CODE_FROZEN : HOTSPOT_CODE_STUB);
		return hotspot_return_by_fp(walk, false);
	}

	int built = hotspot_built(walk);

	walk->frame = hotspot_stub_frame(walk, HOTSPOT_CODE_STUB);
	if (built != HOTSPOT_BUILT_UNKNOWN || hotspot_frame_bytes(walk) > 0)
		return hotspot_return_by_size(walk, built, false);
	return hotspot_return_from_unsized(walk);
}
