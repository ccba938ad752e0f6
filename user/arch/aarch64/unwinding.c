/* Unwinding for arm64. */
#include "arch/aarch64/unwinding.h"

#include "arch/aarch64/frame_state.h"
#include "arch/aarch64/patterns.h"
#include "arch/aarch64/words.h"
#include "unwind/rows.h"
#include "unwind/walk_port.h"

/* It needs the port. */
#include "arch/aarch64/step.h"

/* As in arm64's asm/perf_regs.h. */
#define PERF_PC 32
/* The stepper counts the slot of x29 from the CFA there. Real frames have 16 bytes. */
#define MOST_GO_SWITCH_BYTES 512

static uint64_t signal_rule(int64_t offset)
{
	return offset == ARM64_SIGNAL_X0 + 8 * SIGNAL_SP ? RULE_SIGNAL : RULE_UNSUPPORTED;
}

static uint64_t mend_rule(uint64_t rule)
{
	int64_t offset = UNWIND_ROW_OFFSET(rule);

	/* In longjmp and setcontext, x0 leads to saved registers, which are no frame. */
	if (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET && UNWIND_ROW_BASE(rule) == UNWIND_X0)
		return RULE_UNSUPPORTED;
	/* glibc's lazy binding finds x30 among the 16 bytes that the PLT pushed, but omits those.
	 */
	if (rule == UNWIND_RULE(UNWIND_OFFSET, UNWIND_SP, -16, 0, 0))
		return UNWIND_RULE(UNWIND_OFFSET, UNWIND_SP, 0, 0, 0);
	if (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET &&
	    UNWIND_ROW_SECOND_SLOT(rule) >= UNWIND_SLOT_BY_BASE &&
	    (int64_t)UNWIND_ROW_SECOND_SLOT(rule) == UNWIND_SLOT_BY_BASE + offset / 8 + 1)
		return UNWIND_RULE(UNWIND_OFFSET, UNWIND_ROW_BASE(rule), offset + 16,
				   UNWIND_SLOT_SAME, UNWIND_ROW_SECOND_SLOT(rule));
	return rule;
}

/* Go keeps the return address at sp, and the caller's x29 just below it. */
static uint64_t go_rule_by_sp(const struct go_range *range, bool has_saved_x29)
{
	int32_t bytes = range->frame_bytes;

	return UNWIND_RULE(range->kind, UNWIND_SP, bytes,
			   has_saved_x29 ? rule_slot_in_linked_frame(bytes + 8, bytes, 8)
					 : UNWIND_SLOT_SAME,
			   bytes ? UNWIND_SLOT_BY_BASE : UNWIND_SLOT_SAME);
}

static uint64_t go_rule_of_body(const struct go_range *range)
{
	if (range->stack == GO_SAME_STACK)
		return go_rule_by_sp(range, true);
	if (range->stack == GO_OTHER_STACK || range->frame_bytes > MOST_GO_SWITCH_BYTES)
		return GO_ROW_BY_X29(range->frame_bytes);
	return UNWIND_RULE(UNWIND_OLD_GO_SWITCH,
			   range->stack == GO_C_STACK ? UNWIND_SP : UNWIND_X28, range->frame_bytes,
			   0, 0);
}

/* Once it has lowered sp, a prologue saves x29 and then sets it. An epilogue raises sp last. */
static void write_go_range(const struct go_range *range, struct rows *rows)
{
	uint64_t body = range->start + (range->follows_prologue ? 2 * A64_BYTES : 0);

	if (range->frame_bytes < 0 || range->frame_bytes >= UNWIND_MAX_OFFSET - 8)
		return;
	rows_add(rows, range->start, go_rule_by_sp(range, false));
	if (!range->frame_bytes || body >= range->end)
		return;
	rows_add(rows, body, go_rule_of_body(range));
	if (range->stack != GO_SAME_STACK)
		rows_add(rows, range->end - A64_BYTES, go_rule_by_sp(range, true));
}

static enum stack_end step(struct walk_port *port)
{
	return walk_step(port);
}

const struct arch_unwinding arm64_unwinding = {
	.word_bytes = 8,
	.columns = { ARM64_WALK_NUMBERS },
	.perf_numbers = { ARM64_WALK_NUMBERS },
	.return_column = 30,
	.perf_pc_number = PERF_PC,
	.stack_pointer = ARCH_STACK_POINTER,
	.frame_pointer = ARCH_FRAME_POINTER,
	.second_register = ARCH_SECOND_REGISTER,
	.signal_rule = signal_rule,
	.write_go_range = write_go_range,
	.mend_rule = mend_rule,
	.body_only_code_factor = 1,
	.frames = &arm64_frames,
	.is_padding = arm64_is_padding,
	.keeps_frame_pointers = arm64_is_v8_builtins,
	.follow_code = arm64_follow_code,
	.find_marks = arm64_find_marks,
	.step = step,
};
