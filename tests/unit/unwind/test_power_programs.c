/* Unwinds at every instruction of a POWER program. QEMU's signal frames are not the kernel's. */
#include "arch/ppc64le/registers.h"
#include "arch/ppc64le/unwinding.h"
#include "arch/ppc64le/words.h"
#include "support/call_trace.h"
#include "support/test.h"

#define EMULATOR "qemu-ppc64le -cpu power10 -L /usr/powerpc64le-linux-gnu "
#define SHAPES " 0 qsort plt alloca switch 5 noreturn"

/* As gdb has them. */
struct __attribute__((packed)) registers {
	uint64_t general[32], pc, msr;
	uint32_t conditions;
	uint64_t link;
	uint32_t rest;
};

static struct user_registers read_registers(struct call_trace *trace)
{
	uint64_t words[sizeof(struct registers) / sizeof(uint64_t)];
	struct user_registers walked = { 0 };
	struct registers all;

	emulated_registers(&trace->program, words, G_N_ELEMENTS(words));
	memcpy(&all, words, sizeof(all));
	walked.pc = all.pc;
	memcpy(walked.general, words, UNWIND_LR * sizeof(uint64_t));
	walked.general[UNWIND_LR] = all.link;
	return walked;
}

/* A step over a system call takes the next instruction too. A call to the next one only reads pc.
 */
static void observe(struct call_trace *trace, uint64_t from, const struct user_registers *now)
{
	uint32_t word = emulated_word(&trace->program, from);

	if (word == POWER_SC && now->pc != from + POWER_BYTES) {
		from += POWER_BYTES;
		word = emulated_word(&trace->program, from);
	}
	if (now->pc == from + POWER_BYTES)
		return;
	if (power_is_call(word))
		trace_add_call(trace, from + POWER_BYTES - 1, from + POWER_BYTES);
	else if (POWER_IS_TO_LINK(word))
		assert_int_equal(now->pc, trace_end_call(trace));
}

/* A step would make an atomic update fail for ever. False if none starts here. */
static bool run_through_atomic(struct call_trace *trace, uint64_t pc)
{
	const uint32_t lwarx = 20, ldarx = 84, stwcx = 150, stdcx = 214;
	uint64_t ends[8];
	size_t count = 0;

	for (uint64_t at = pc; count + 1 < G_N_ELEMENTS(ends); at += POWER_BYTES) {
		uint32_t word = emulated_word(&trace->program, at);
		uint32_t kind =
			POWER_OPCODE(word) == POWER_OP_EXTENDED ? POWER_EXTENDED_OPCODE(word) : 0;

		if (at == pc && kind != lwarx && kind != ldarx)
			return false;
		if (POWER_OPCODE(word) == POWER_OP_BC)
			ends[count++] = at + POWER_DISPLACEMENT(word);
		if (kind == stwcx || kind == stdcx) {
			ends[count++] = at + POWER_BYTES;
			break;
		}
	}
	emulated_run_to(&trace->program, ends, count);
	return true;
}

static void run(struct call_trace *trace)
{
	struct user_registers registers = read_registers(trace);

	trace->stack_end = registers.general[UNWIND_R1] + 16;
	emulated_skip_loader(&trace->program, registers.general[UNWIND_R1], registers.pc);
	registers = read_registers(trace);
	for (int steps = 0; steps < TRACE_MOST_STEPS; steps++) {
		uint64_t before = registers.pc;

		trace_check_point(trace, &registers);
		if (!run_through_atomic(trace, before) &&
		    emulated_step(&trace->program, EMULATED_STEPPED) == EMULATED_EXITED)
			return;
		registers = read_registers(trace);
		if (registers.pc != before)
			observe(trace, before, &registers);
	}
	fail_msg("the program did not end");
}

static void no_frame_is_wrong_and_nearly_all_stacks_are_whole(void **state)
{
	g_autofree char *command =
		g_strconcat(EMULATOR "build/workloads/power/stack_shapes-", *state, SHAPES, NULL);
	struct call_trace trace;

	trace_start(&trace, &power_unwinding, command);
	run(&trace);
	trace_finish(&trace);
	assert_in_range(trace.points, 1500, SIZE_MAX);
	assert_int_equal(trace.wrong, 0);
	/* Until it has saved its return address of 0, __libc_start_main is not known as the root.
	 */
	assert_in_range(trace.whole, trace.points * 98 / 100, trace.points);
}

#define BUILD(name)                                                                                \
	{                                                                                          \
		name, no_frame_is_wrong_and_nearly_all_stacks_are_whole, NULL, NULL, name          \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUILD("small"),
		BUILD("clang"),
		BUILD("bare"),
	};

	return cmocka_run_group_tests(tests, trace_stay_on_one_cpu, NULL);
}
