#include "support/call_trace.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/quantity.h"

#define MOST_STACK_BYTES (128 * KIB)

void trace_start(struct call_trace *trace, const struct arch_unwinding *arch, const char *command)
{
	*trace = (struct call_trace){ .arch = arch, .seen = g_hash_table_new(NULL, NULL) };
	emulated_start(&trace->program, command);
}

void trace_finish(struct call_trace *trace)
{
	emulated_finish(&trace->program);
	for (size_t i = 0; i < trace->file_count; i++)
		unwind_table_destroy(trace->tables[i]);
	g_hash_table_unref(trace->seen);
	g_print("%zu points: %zu whole, %zu wrong\n", trace->points, trace->whole, trace->wrong);
}

void trace_add_code(struct call_trace *trace, struct code_mapping mapping,
		    struct unwind_table *table)
{
	g_assert_true(trace->file_count < TRACE_MOST_FILES);
	mapping.file_id = trace->file_count + 1;
	trace->mappings[trace->file_count] = mapping;
	trace->tables[trace->file_count++] = table;
}

bool trace_knows_code(const struct call_trace *trace, uint64_t pc)
{
	for (size_t i = 0; i < trace->file_count; i++)
		if (trace->mappings[i].start <= pc && pc < trace->mappings[i].end)
			return true;
	return false;
}

static void add_file_at(struct call_trace *trace, uint64_t pc)
{
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", trace->program.pid);
	g_autoptr(FILE) maps = fopen(name, "re");
	struct code_mapping mapping = { 0 };
	char line[PATH_MAX + 100], *rest;

	while (pc >= mapping.end) {
		g_assert_nonnull(fgets(line, sizeof(line), maps));
		mapping.start = strtoul(line, &rest, 16);
		mapping.end = strtoul(rest + 1, &rest, 16);
		mapping.file_offset = strtoul(rest + 5, NULL, 16);
	}

	const char *path = strchr(g_strchomp(line), '/');

	g_assert_nonnull(path);

	g_autoptr(binary) binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

	trace_add_code(trace, mapping, unwind_table_build(binary, 64 * MIB));
}

static struct saved_file find_file(uint32_t id, void *context)
{
	const struct unwind_table *table = ((struct call_trace *)context)->tables[id - 1];

	return (struct saved_file){ FILE_HAS_TABLE, table->words, table->word_count,
				    table->first_page, table->page_count };
}

static uint64_t address_of(const struct call_trace *trace, uint64_t frame)
{
	const struct code_mapping *mapping = &trace->mappings[FRAME_FILE_ID(frame) - 1];

	return mapping->start + FRAME_FILE_OFFSET(frame) - mapping->file_offset;
}

static bool matches_calls(const struct call_trace *trace, const struct walk *walk)
{
	size_t count = trace->call_count;

	if (walk->end == STACK_WHOLE ? walk->depth != count + 1 : walk->depth > count + 1)
		return false;
	for (size_t i = 1; i < walk->depth; i++)
		if (address_of(trace, walk->frames[i]) != trace->calls[count - i].frame)
			return false;
	return true;
}

void trace_check_point(struct call_trace *trace, const struct user_registers *registers)
{
	static uint8_t bytes[MOST_STACK_BYTES];
	static struct walk walk;
	uint64_t sp = registers->general[trace->arch->stack_pointer];
	struct saved_stack stack = {
		.arch = trace->arch,
		.registers = *registers,
		.start = sp,
		.bytes = bytes,
		.size = MIN(trace->stack_end - sp, sizeof(bytes)),
		.mappings = trace->mappings,
		.find_file = find_file,
		.context = trace,
	};

	if (!g_hash_table_add(trace->seen, GSIZE_TO_POINTER(registers->pc ^ sp << 44)))
		return;
	if (!trace_knows_code(trace, registers->pc))
		add_file_at(trace, registers->pc);
	stack.mapping_count = trace->file_count;
	g_assert_cmpint(pread(trace->program.memory, bytes, stack.size, stack.start), ==,
			stack.size);
	saved_stack_unwind(&stack, &walk);
	trace->points++;
	trace->whole += walk.end == STACK_WHOLE;
	if (!matches_calls(trace, &walk) && trace->wrong++ < 10)
		g_print("wrong in file %d at offset %#x: %u frames for %zu calls, end %d\n",
			(int)FRAME_FILE_ID(walk.frames[0]),
			(unsigned int)FRAME_FILE_OFFSET(walk.frames[0]), walk.depth,
			trace->call_count, walk.end);
}

void trace_add_call(struct call_trace *trace, uint64_t frame, uint64_t return_address)
{
	g_assert_true(trace->call_count < TRACE_MOST_CALLS);
	trace->calls[trace->call_count++] = (struct traced_call){ frame, return_address };
}

uint64_t trace_end_call(struct call_trace *trace)
{
	g_assert_true(trace->call_count > 0);
	return trace->calls[--trace->call_count].return_address;
}

int trace_stay_on_one_cpu(void **state)
{
	cpu_set_t cpus = { 0 };

	CPU_SET(sched_getcpu(), &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}
