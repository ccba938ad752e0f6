/* Unwinding for 64-bit and 32-bit x86. They share the stepper and the registers of a walk. */
#include "arch/x86_64/unwinding.h"

#include "arch/x86_64/flow.h"
#include "arch/x86_64/frame_state.h"
#include "arch/x86_64/patterns.h"
#include "unwind/rows.h"
#include "unwind/walk_port.h"

/* It needs the port. */
#include "arch/x86_64/step.h"

#define NONE NO_REGISTER_NUMBER
#define NO_UPPER_REGISTERS NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE
#define MAX_SIGNAL_FRAME_BYTES 1024

/* As in x86's asm/perf_regs.h, which a host of another architecture lacks. */
enum {
	PERF_AX,
	PERF_BX,
	PERF_CX,
	PERF_DX,
	PERF_SI,
	PERF_DI,
	PERF_BP,
	PERF_SP,
	PERF_IP,
	PERF_R8 = 16,
};
#define PERF_LOWER_REGISTERS PERF_AX, PERF_DX, PERF_CX, PERF_BX, PERF_SI, PERF_DI, PERF_BP, PERF_SP

static uint64_t signal_rule_64(int64_t offset)
{
	return offset == UCONTEXT_RSP ? RULE_SIGNAL : RULE_UNSUPPORTED;
}

/* There are two kinds of frame, and one trampoline pops a word, so the row has the offset. */
static uint64_t signal_rule_32(int64_t offset)
{
	return offset > 0 && offset < MAX_SIGNAL_FRAME_BYTES
		       ? UNWIND_RULE(UNWIND_SIGNAL, 0, offset, 0, 0)
		       : RULE_UNSUPPORTED;
}

/* Each frame starts with the caller's rbp. No other register outlives a call. */
static uint64_t go_rule(const struct go_range *range)
{
	int32_t bytes = range->frame_bytes;

	/* Go before 1.21 gives these no frame. The frame pointer still leads back to the goroutine.
	 */
	if (range->stack == GO_SYSTEM_STACK && !range->has_frame)
		return UNWIND_RULE(UNWIND_OLD_GO_SWITCH, 0, 0, 0, 0);
	if (range->stack != GO_SAME_STACK && (bytes > 0 || !range->has_frame))
		return RULE_FRAME_POINTER;
	if (bytes < 0 || bytes >= UNWIND_MAX_OFFSET - 8)
		return RULE_NONE;
	return UNWIND_RULE(range->kind, UNWIND_RSP, bytes + 8, bytes ? 2 : UNWIND_SLOT_SAME,
			   UNWIND_SLOT_LOST);
}

static void write_go_range(const struct go_range *range, struct rows *rows)
{
	rows_add(rows, range->start, go_rule(range));
}

static bool moves_stack_pointer(const struct bare_code *code)
{
	struct frame_state state = i386_frames.entry;
	struct outline instruction;

	for (uint32_t at = 0; at < code->size && state.height == code->word_bytes;
	     at += instruction.size)
		if (!i386_frames.step(code->bytes + at, code->size - at, code->word_bytes,
				      &instruction, &state))
			break;
	return state.height != code->word_bytes;
}

static enum stack_end step(struct walk_port *port)
{
	return walk_step(port);
}

#define SHARED_BY_BOTH                                                                             \
	.perf_pc_number = PERF_IP, .stack_pointer = ARCH_STACK_POINTER,                            \
	.frame_pointer = ARCH_FRAME_POINTER, .second_register = ARCH_SECOND_REGISTER,              \
	.is_padding = x86_is_padding, .keeps_frame_pointers = x86_is_v8_builtins,                  \
	.follow_code = x86_follow_code, .find_marks = x86_find_marks, .step = step

const struct arch_unwinding x86_64_unwinding = {
	.word_bytes = 8,
	.columns = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	.perf_numbers = { PERF_LOWER_REGISTERS, PERF_R8, PERF_R8 + 1, PERF_R8 + 2, PERF_R8 + 3,
			  PERF_R8 + 4, PERF_R8 + 5, PERF_R8 + 6, PERF_R8 + 7 },
	.return_column = 16,
	.signal_rule = signal_rule_64,
	.write_go_range = write_go_range,
	.frames = &x86_64_frames,
	SHARED_BY_BOTH,
};

const struct arch_unwinding i386_unwinding = {
	.word_bytes = 4,
	.columns = { 0, 2, 1, 3, 6, 7, 5, 4, NO_UPPER_REGISTERS },
	.perf_numbers = { PERF_LOWER_REGISTERS, NO_UPPER_REGISTERS },
	.return_column = 8,
	.signal_rule = signal_rule_32,
	.frames = &i386_frames,
	.moves_stack_pointer = moves_stack_pointer,
	SHARED_BY_BOTH,
};
