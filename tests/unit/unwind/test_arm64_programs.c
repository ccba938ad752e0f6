/* Unwinds at every instruction of an arm64 program. */
#include "arch/aarch64/registers.h"
#include "arch/aarch64/unwinding.h"
#include "arch/aarch64/words.h"
#include "base/quantity.h"
#include "support/call_trace.h"
#include "support/test.h"
#include "unwind/rows.h"

#define ROOT "/usr/aarch64-linux-gnu"
#define EMULATOR "qemu-aarch64 -cpu max,pauth-impdef=on -L " ROOT " "
#define SHAPES " 0 assembly qsort plt signal alloca large switch 5 noreturn"
#define CALL_SIGRETURN 139

enum {
	X30 = 30,
	SP,
	PC,
	REGISTER_COUNT
};

/* QEMU has it in a page of its own. It gets the rows that it would have in a vDSO. */
static void add_trampoline(struct call_trace *trace, uint64_t address)
{
	uint64_t words[] = { 0, emulated_word(&trace->program, address) };
	struct bare_code code = { (uint8_t *)words, sizeof(words), .gap_end = sizeof(words),
				  .entry_point = sizeof(words), .word_bytes = 8 };
	struct rows rows;

	rows_init(&rows, 0, sizeof(words), MIB);
	rows_begin_segment(&rows, 0, 0, sizeof(words));
	arm64_unwinding.follow_code(&code, &(int64_t){ 100 }, &rows);
	trace_add_code(trace, (struct code_mapping){ address - 8, address + 8 },
		       rows_finish(&rows));
}

/*
 * Keeps the list of calls that have not returned, by what one step from `from` did. A step into a
 * handler, or over a system call, takes the next instruction too.
 */
static void observe(struct call_trace *trace, const uint64_t *registers, uint64_t from, uint64_t x8,
		    bool took_signal)
{
	uint64_t pc = registers[PC], link = arm64_strip(registers[X30], 0);
	uint32_t word = emulated_word(&trace->program, from);

	if (took_signal) {
		if (!trace_knows_code(trace, link))
			add_trampoline(trace, link);
		trace_add_call(trace, from, from);
		trace_add_call(trace, link, link);
		return;
	}
	if (word == A64_SVC_0) {
		from = x8 == CALL_SIGRETURN ? trace_end_call(trace) : from + A64_BYTES;
		word = pc == from ? A64_NOP : emulated_word(&trace->program, from);
	}
	if (word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000) /* bl, blr */
		trace_add_call(trace, link - 1, link);
	else if (word >> 21 == A64_RET >> 21)
		assert_int_equal(pc, trace_end_call(trace));
}

static void check_point(struct call_trace *trace, const uint64_t *registers)
{
	static const uint8_t numbers[] = { ARM64_WALK_NUMBERS };
	struct user_registers walked = { registers[PC] };

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		walked.general[i] = registers[numbers[i]];
	trace_check_point(trace, &walked);
}

/* Returns at how many steps the link register was signed. */
static size_t run(struct call_trace *trace)
{
	enum emulated_stop stop = EMULATED_STEPPED;
	uint64_t registers[REGISTER_COUNT];
	size_t signed_steps = 0;

	emulated_registers(&trace->program, registers, REGISTER_COUNT);
	emulated_skip_loader(&trace->program, registers[SP], registers[PC]);
	emulated_registers(&trace->program, registers, REGISTER_COUNT);
	trace->stack_end = registers[SP] + 16;
	for (int steps = 0; steps < TRACE_MOST_STEPS; steps++) {
		uint64_t before = registers[PC], x8 = registers[8];
		bool takes_signal = stop == EMULATED_SIGNALLED;

		check_point(trace, registers);
		signed_steps += registers[X30] >> 48 != 0;
		stop = emulated_step(&trace->program, stop);
		if (stop == EMULATED_EXITED)
			return signed_steps;
		emulated_registers(&trace->program, registers, REGISTER_COUNT);
		if (registers[PC] != before)
			observe(trace, registers, before, x8, takes_signal);
	}
	fail_msg("the program did not end");
	return 0;
}

static void no_frame_is_wrong_and_nearly_all_stacks_are_whole(void **state)
{
	/* Only Debian 12 gets the cross compiler and its libraries. */
	if (access(ROOT, F_OK) != 0)
		skip();

	const char *build = *state;
	g_autofree char *command =
		g_strconcat(EMULATOR "build/workloads/arm64/stack_shapes-", build, SHAPES, NULL);
	g_autofree struct call_trace *trace = g_new0(struct call_trace, 1);

	trace_start(trace, &arm64_unwinding, command);
	assert_int_equal(run(trace) > 0, strstr(build, "signed") != NULL);
	trace_finish(trace);
	assert_in_range(trace->points, 1500, SIZE_MAX);
	assert_int_equal(trace->wrong, 0);
	/* One function in assembly cannot be followed. */
	assert_in_range(trace->whole, trace->points * 98 / 100, trace->points - 1);
}

#define BUILD(name)                                                                                \
	{                                                                                          \
		name, no_frame_is_wrong_and_nearly_all_stacks_are_whole, NULL, NULL, name          \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUILD("signed"),
		BUILD("clang_signed"),
		BUILD("bare"),
	};

	return cmocka_run_group_tests(tests, trace_stay_on_one_cpu, NULL);
}
