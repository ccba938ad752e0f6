/*
 * Unwinds at every instruction of an arm64 program that runs under emulation, as a recorded stack
 * is unwound. The truth is the calls that the program was seen to make.
 */
#include <fcntl.h>
#include <sched.h>

#include "arch/aarch64/registers.h"
#include "arch/aarch64/unwinding.h"
#include "arch/aarch64/words.h"
#include "base/quantity.h"
#include "support/emulated.h"
#include "support/test.h"
#include "unwind/rows.h"
#include "unwind/saved_stack.h"

#define ROOT "/usr/aarch64-linux-gnu"
#define EMULATOR "qemu-aarch64 -cpu max,pauth-impdef=on -L " ROOT " "
#define SHAPES " 0 assembly qsort plt signal alloca large switch 5 noreturn"
#define MOST_STEPS 200000
#define CALL_SIGRETURN 139
#define MOST_FILES 8
#define MOST_CALLS 64
#define MOST_STACK_BYTES (128 * KIB)

enum {
	X30 = 30,
	SP,
	PC,
	REGISTER_COUNT
};

struct trace {
	struct emulated program;
	uint64_t registers[REGISTER_COUNT];
	uint64_t stack_end;
	/* A file's id is one more than its index. */
	struct code_mapping mappings[MOST_FILES];
	struct unwind_table *tables[MOST_FILES];
	size_t file_count;
	struct call {
		uint64_t frame, return_address;
	} calls[MOST_CALLS];
	size_t call_count;
	size_t points, whole, wrong, with_signature;
};

static void add_file(struct trace *trace, struct code_mapping mapping, struct unwind_table *table)
{
	assert_true(trace->file_count < MOST_FILES);
	mapping.file_id = trace->file_count + 1;
	trace->mappings[trace->file_count] = mapping;
	trace->tables[trace->file_count++] = table;
}

static bool is_known(const struct trace *trace, uint64_t pc)
{
	for (size_t i = 0; i < trace->file_count; i++)
		if (trace->mappings[i].start <= pc && pc < trace->mappings[i].end)
			return true;
	return false;
}

static void add_file_at(struct trace *trace, uint64_t pc)
{
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", trace->program.pid);
	g_autoptr(FILE) maps = fopen(name, "re");
	struct code_mapping mapping = { 0 };
	char line[PATH_MAX + 100], *rest;

	while (pc >= mapping.end) {
		assert_non_null(fgets(line, sizeof(line), maps));
		mapping.start = strtoul(line, &rest, 16);
		mapping.end = strtoul(rest + 1, &rest, 16);
		mapping.file_offset = strtoul(rest + 5, NULL, 16);
	}

	const char *path = strchr(g_strchomp(line), '/');

	assert_non_null(path);

	g_autoptr(binary) binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

	add_file(trace, mapping, unwind_table_build(binary, 64 * MIB));
}

/* QEMU has it in a page of its own. It gets the rows that it would have in a vDSO. */
static void add_trampoline(struct trace *trace, uint64_t address)
{
	uint64_t words[] = { 0, emulated_word(&trace->program, address) };
	struct bare_code code = { (uint8_t *)words, sizeof(words), .gap_end = sizeof(words),
				  .entry_point = sizeof(words), .word_bytes = 8 };
	struct rows rows;

	rows_init(&rows, 0, sizeof(words), MIB);
	rows_begin_segment(&rows, 0, 0, sizeof(words));
	arm64_unwinding.follow_code(&code, &(int64_t){ 100 }, &rows);
	add_file(trace, (struct code_mapping){ address - 8, address + 8 }, rows_finish(&rows));
}

static struct saved_file find_file(uint32_t id, void *context)
{
	const struct unwind_table *table = ((struct trace *)context)->tables[id - 1];

	return (struct saved_file){ FILE_HAS_TABLE, table->words, table->word_count,
				    table->first_page, table->page_count };
}

static uint64_t address_of(const struct trace *trace, uint64_t frame)
{
	const struct code_mapping *mapping = &trace->mappings[FRAME_FILE_ID(frame) - 1];

	return mapping->start + FRAME_FILE_OFFSET(frame) - mapping->file_offset;
}

static bool matches_calls(const struct trace *trace, const struct walk *walk)
{
	size_t count = trace->call_count;

	if (walk->end == STACK_WHOLE ? walk->depth != count + 1 : walk->depth > count + 1)
		return false;
	for (size_t i = 1; i < walk->depth; i++)
		if (address_of(trace, walk->frames[i]) != trace->calls[count - i].frame)
			return false;
	return true;
}

static void check_point(struct trace *trace)
{
	static const uint8_t numbers[] = { ARM64_WALK_NUMBERS };
	static uint8_t bytes[MOST_STACK_BYTES];
	static struct walk walk;
	const uint64_t *registers = trace->registers;
	struct saved_stack stack = {
		.arch = &arm64_unwinding,
		.registers.pc = registers[PC],
		.start = registers[SP],
		.bytes = bytes,
		.size = MIN(trace->stack_end - registers[SP], sizeof(bytes)),
		.mappings = trace->mappings,
		.find_file = find_file,
		.context = trace,
	};

	if (!is_known(trace, registers[PC]))
		add_file_at(trace, registers[PC]);
	stack.mapping_count = trace->file_count;
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		stack.registers.general[i] = registers[numbers[i]];
	assert_int_equal(pread(trace->program.memory, bytes, stack.size, stack.start), stack.size);
	saved_stack_unwind(&stack, &walk);
	trace->points++;
	trace->whole += walk.end == STACK_WHOLE;
	trace->with_signature += registers[X30] >> 48 != 0;
	if (!matches_calls(trace, &walk) && trace->wrong++ < 10)
		print_message("wrong in file %d at offset %#x: %u frames for %zu calls, end %d\n",
			      (int)FRAME_FILE_ID(walk.frames[0]),
			      (unsigned int)FRAME_FILE_OFFSET(walk.frames[0]), walk.depth,
			      trace->call_count, walk.end);
}

static void add_call(struct trace *trace, uint64_t frame, uint64_t return_address)
{
	assert_true(trace->call_count < MOST_CALLS);
	trace->calls[trace->call_count++] = (struct call){ frame, return_address };
}

static uint64_t end_call(struct trace *trace)
{
	assert_true(trace->call_count > 0);
	return trace->calls[--trace->call_count].return_address;
}

/*
 * Keeps the list of calls that have not returned, by what one step from `from` did. A step into a
 * handler, or over a system call, takes the next instruction too.
 */
static void observe(struct trace *trace, uint64_t from, uint64_t x8, bool took_signal)
{
	uint64_t pc = trace->registers[PC], link = arm64_strip(trace->registers[X30], 0);
	uint32_t word = emulated_word(&trace->program, from);

	if (took_signal) {
		if (!is_known(trace, link))
			add_trampoline(trace, link);
		add_call(trace, from, from);
		add_call(trace, link, link);
		return;
	}
	if (word == A64_SVC_0) {
		from = x8 == CALL_SIGRETURN ? end_call(trace) : from + A64_BYTES;
		word = pc == from ? A64_NOP : emulated_word(&trace->program, from);
	}
	if (word >> 26 == 0x25 || (word & 0xfffffc1f) == 0xd63f0000) /* bl, blr */
		add_call(trace, link - 1, link);
	else if (word >> 21 == A64_RET >> 21)
		assert_int_equal(pc, end_call(trace));
}

/* A point is an instruction at a height of the stack, so loops are not checked over and over. */
static void run(struct trace *trace)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	enum emulated_stop stop = EMULATED_STEPPED;
	uint64_t *registers = trace->registers;

	emulated_registers(&trace->program, registers, REGISTER_COUNT);
	emulated_skip_loader(&trace->program, registers[SP], registers[PC]);
	emulated_registers(&trace->program, registers, REGISTER_COUNT);
	trace->stack_end = registers[SP] + 16;
	for (int steps = 0; steps < MOST_STEPS; steps++) {
		uint64_t before = registers[PC], x8 = registers[8];
		bool takes_signal = stop == EMULATED_SIGNALLED;

		if (g_hash_table_add(seen, GSIZE_TO_POINTER(before ^ registers[SP] << 44)))
			check_point(trace);
		stop = emulated_step(&trace->program, stop);
		if (stop == EMULATED_EXITED)
			return;
		emulated_registers(&trace->program, registers, REGISTER_COUNT);
		if (registers[PC] != before)
			observe(trace, before, x8, takes_signal);
	}
	fail_msg("the program did not end");
}

static void no_frame_is_wrong_and_nearly_all_stacks_are_whole(void **state)
{
	/* Only Debian 12 gets the cross compiler and its libraries. */
	if (access(ROOT, F_OK) != 0)
		skip();

	const char *build = *state;
	g_autofree char *command =
		g_strconcat(EMULATOR "build/workloads/arm64/stack_shapes-", build, SHAPES, NULL);
	g_autofree struct trace *trace = g_new0(struct trace, 1);

	emulated_start(&trace->program, command);
	run(trace);
	emulated_finish(&trace->program);
	for (size_t i = 0; i < trace->file_count; i++)
		unwind_table_destroy(trace->tables[i]);
	print_message("%zu points: %zu whole, %zu wrong\n", trace->points, trace->whole,
		      trace->wrong);
	assert_in_range(trace->points, 1500, SIZE_MAX);
	assert_int_equal(trace->wrong, 0);
	/* One function in assembly cannot be followed. */
	assert_in_range(trace->whole, trace->points * 98 / 100, trace->points - 1);
	assert_int_equal(trace->with_signature > 0, strstr(build, "signed") != NULL);
}

/* Waking a process on another CPU would be most of a step's cost. */
static int stay_on_one_cpu(void **state)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(sched_getcpu(), &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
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

	return cmocka_run_group_tests(tests, stay_on_one_cpu, NULL);
}
