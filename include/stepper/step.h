/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Steps from a frame to its caller. The same source runs in BPF and on the host, and is included
 * through an architecture's own step.h. The includer first defines `struct walk_port`, with a
 * member `struct walk walk`, and
 *
 *   bool port_read(struct walk_port *, uint64_t address, uint64_t *eight_bytes);
 *   enum stack_end port_locate(struct walk_port *, uint64_t pc, uint64_t *frame, uint64_t *row);
 *
 * port_locate leaves *frame at 0 if pc is not in code, and gives a row only with STACK_GOES_ON.
 * The architecture defines what stepper/rules.h needs, and
 *
 *   uint64_t arch_refine_row(struct walk_port *, uint64_t row, bool is_in_file);
 *   enum stack_end arch_step_signal(struct walk_port *, uint64_t row);
 *   enum stack_end arch_step_frame_pointer(struct walk_port *, bool is_in_file);
 */
#pragma once

#include "stepper/rules.h"

/* A frame takes one step, or two if it is a trampoline's. */
#define WALK_MOST_STEPS(frames) (2 * (frames) + 1)

/* Records the current frame. With STACK_GOES_ON it gives its row. */
SHARED_INLINE enum stack_end walk_add_frame(struct walk_port *port, uint64_t *row)
{
	struct walk *walk = &port->walk;
	uint32_t depth = walk->depth;
	uint64_t frame = 0;

	if (depth >= STACK_MAX_FRAMES)
		return STACK_TOO_DEEP;

	/* A call that never returns may be the last instruction of its function. */
	enum stack_end end = port_locate(port, walk->pc - !walk->interrupted, &frame, row);

	if (frame) {
		walk->frames[depth] = frame;
		walk->stack_pointers[depth] = walk->registers[ARCH_STACK_POINTER];
		walk->depth = depth + 1;
	}
	return end;
}

/* Moves to the caller of the frame that was just recorded. */
SHARED_INLINE enum stack_end walk_apply_row(struct walk_port *port, uint64_t row)
{
	struct walk *walk = &port->walk;
	uint64_t *frame = &walk->frames[(walk->depth - 1) % STACK_MAX_FRAMES], result = 0;
	enum stack_end end;

	row = arch_refine_row(port, row, FRAME_IS_FILE(*frame));
	switch (UNWIND_ROW_KIND(row)) {
	case UNWIND_NONE:
		return STACK_NO_UNWIND_DATA;
	case UNWIND_UNSUPPORTED:
		return STACK_UNSUPPORTED_RULE;
	case UNWIND_ROOT:
		return STACK_WHOLE;
	case UNWIND_SIGNAL:
		/* The kernel made this return address, so no call comes before it. */
		*frame += !walk->interrupted;
		return arch_step_signal(port, row);
	case UNWIND_FRAME_POINTER:
		walk_note_frame_pointer(walk, walk->depth - 1);
		return arch_step_frame_pointer(port, FRAME_IS_FILE(*frame));
	case UNWIND_PLANTED:
		if (walk->interrupted)
			break;
		/* The frame is taken back, and looked up again at the address itself. */
		walk->depth--;
		walk->interrupted = true;
		return STACK_GOES_ON;
	case UNWIND_CLONED:
		end = step_register(port, walk->word_bytes, ARCH_RESULT_REGISTER, &result);
		if (end != STACK_GOES_ON)
			return end;
		if (!result)
			return STACK_WHOLE;
		break;
	default:
		break;
	}
	end = step_by_rule(port, walk->word_bytes, UNWIND_ROW_KIND(row), row);
	walk->interrupted = UNWIND_ROW_KIND(row) == UNWIND_INJECTED;
#ifdef ARCH_INJECTED_BYTES
	/* The interrupted code's link register was put into a little frame of this size. */
	if (walk->interrupted) {
		step_saved_at(walk, ARCH_SECOND_REGISTER, walk->registers[ARCH_STACK_POINTER]);
		walk->registers[ARCH_STACK_POINTER] += ARCH_INJECTED_BYTES;
	}
#endif
	return end;
}

/* Records the current frame, and moves to its caller. */
SHARED_INLINE enum stack_end walk_step(struct walk_port *port)
{
	uint64_t row = 0;
	enum stack_end end = walk_add_frame(port, &row);

	return end == STACK_GOES_ON ? walk_apply_row(port, row) : end;
}
