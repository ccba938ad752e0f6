/* Unwinding for arm64. */
#include "arch/aarch64/unwinding.h"

#include "arch/aarch64/words.h"
#include "unwind/rows.h"
#include "unwind/walk_port.h"

/* It needs the port. */
#include "arch/aarch64/step.h"

/* As in arm64's asm/perf_regs.h. */
#define PERF_PC 32

static uint64_t signal_rule(int64_t offset)
{
	return offset == ARM64_SIGNAL_X0 + 8 * SIGNAL_SP ? RULE_SIGNAL : RULE_UNSUPPORTED;
}

static bool is_padding(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / A64_BYTES; i++)
		if (a64_word(bytes, i) && a64_word(bytes, i) != A64_NOP)
			return false;
	return true;
}

static bool keeps_frame_pointers(const struct bare_code *code)
{
	return false;
}

static void follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows)
{
	rows_add(rows, code->address, RULE_NONE);
}

static void find_marks(const struct bare_code *code, GArray *marks)
{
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
	.is_padding = is_padding,
	.keeps_frame_pointers = keeps_frame_pointers,
	.follow_code = follow_code,
	.find_marks = find_marks,
	.step = step,
};
