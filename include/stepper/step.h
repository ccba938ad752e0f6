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

/* Records the current frame, and moves to its caller. */
SHARED_INLINE enum stack_end walk_step(struct walk_port *port)
{
	struct walk *walk = &port->walk;
	uint32_t depth = walk->depth;
	uint64_t frame = 0, row = 0, result = 0;

	if (depth >= STACK_MAX_FRAMES)
		return STACK_TOO_DEEP;

	/* A call that never returns may be the last instruction of its function. */
	enum stack_end end = port_locate(port, walk->pc - !walk->interrupted, &frame, &row);

	if (!frame)
		return end;
	if (UNWIND_ROW_KIND(row) == UNWIND_PLANTED && !walk->interrupted) {
		walk->interrupted = true;
		return STACK_GOES_ON;
	}
	walk->frames[depth] = frame;
	walk->depth = depth + 1;
	if (end != STACK_GOES_ON)
		return end;

	row = arch_refine_row(port, row, FRAME_IS_FILE(frame));
	switch (UNWIND_ROW_KIND(row)) {
	case UNWIND_NONE:
		return STACK_NO_UNWIND_DATA;
	case UNWIND_UNSUPPORTED:
		return STACK_UNSUPPORTED_RULE;
	case UNWIND_ROOT:
		return STACK_WHOLE;
	case UNWIND_SIGNAL:
		/* The kernel made this return address, so no call comes before it. */
		walk->frames[depth] = frame + !walk->interrupted;
		return arch_step_signal(port, row);
	case UNWIND_FRAME_POINTER:
		return arch_step_frame_pointer(port, FRAME_IS_FILE(frame));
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
	return end;
}
