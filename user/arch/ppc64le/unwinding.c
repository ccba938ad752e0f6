/* Unwinding for POWER. */
#include "arch/ppc64le/unwinding.h"

#include "arch/ppc64le/flow.h"
#include "unwind/rows.h"
#include "unwind/walk_port.h"

/* It needs the port. */
#include "arch/ppc64le/step.h"

#define LINK_COLUMN 65

/* The vDSO describes its signal frame by expressions, so flow.c knows it by its code. */
static uint64_t signal_rule(int64_t offset)
{
	return RULE_UNSUPPORTED;
}

/* Go keeps no back chain: a frame starts with its own return address. None leads to another stack.
 */
static void write_go_range(const struct go_range *range, struct rows *rows)
{
	int32_t bytes = range->frame_bytes;

	if (bytes >= 0 && bytes <= UNWIND_MAX_OFFSET && (!bytes || range->stack == GO_SAME_STACK))
		rows_add(rows, range->start,
			 UNWIND_RULE(range->kind, UNWIND_R1, bytes, UNWIND_SLOT_LOST,
				     bytes ? UNWIND_SLOT_BY_BASE : UNWIND_SLOT_SAME));
}

static bool keeps_frame_pointers(const struct bare_code *code)
{
	return false;
}

static void find_marks(const struct bare_code *code, GArray *marks)
{
}

static enum stack_end step(struct walk_port *port)
{
	return walk_step(port);
}

const struct arch_unwinding power_unwinding = {
	.word_bytes = 8,
	.columns = { POWER_WALK_GPRS, LINK_COLUMN },
	.perf_numbers = { POWER_WALK_GPRS, POWER_REGS_LINK },
	.return_column = LINK_COLUMN,
	.perf_pc_number = POWER_REGS_NIP,
	.stack_pointer = ARCH_STACK_POINTER,
	.frame_pointer = ARCH_FRAME_POINTER,
	.second_register = ARCH_SECOND_REGISTER,
	.back_chain_return_slot = POWER_RETURN_SLOT,
	.signal_rule = signal_rule,
	.write_go_range = write_go_range,
	.body_only_code_factor = 4,
	.is_padding = power_is_padding,
	.keeps_frame_pointers = keeps_frame_pointers,
	.follow_code = power_follow_code,
	.find_marks = find_marks,
	.step = step,
};
