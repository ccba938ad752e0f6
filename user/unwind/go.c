#include "unwind/go.h"

#include "arch/arch.h"
#include "arch/frame_state.h"

/* Functions may share their lists of stack heights, so the file's size does not bound the work. */
#define RANGE_BUDGET 32000000
#define MAX_CLONE_BYTES 256

/* The runtime's assembly that its flags do not describe. */
static const struct special {
	const char *name;
	uint64_t rule;
} specials[] = {
	/* These park the goroutine, which may then run elsewhere: a new stack starts. */
	{ "runtime.mcall", RULE_ROOT },
	{ "runtime.morestack", RULE_ROOT },
	{ "runtime.sigreturn", RULE_SIGNAL },
	{ "runtime.sigreturn__sigaction", RULE_SIGNAL },
};

/* A signal handler makes these look called, by pushing the address that it interrupted. */
static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic",
					"runtime.sigpanic0", "runtime.debugCallV2", NULL };

struct writer {
	struct go_code *code;
	struct rows *rows;
	struct go_range range;
	bool had_frame; /* in a range that was written */
};

struct go_code go_code_find(struct binary *binary)
{
	const struct go_table *table =
		binary_arch(binary)->unwinding->write_go_range ? binary_go_table(binary) : NULL;
	size_t count = table ? go_function_count(table) : 0;
	struct go_function first, last;

	if (!count || !go_function_get(table, 0, &first) ||
	    !go_function_get(table, count - 1, &last) || last.end <= first.start)
		return (struct go_code){ 0 };
	return (struct go_code){ table, first.start, last.end, .budget = RANGE_BUDGET,
				 .binary = binary };
}

static void write_range(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	struct writer *writer = context;
	struct go_range *range = &writer->range;

	range->start = start;
	range->end = end;
	range->frame_bytes = sp_offset;
	range->follows_prologue = sp_offset > 0 && !writer->had_frame;
	writer->had_frame |= sp_offset > 0;
	binary_arch(writer->code->binary)->unwinding->write_go_range(range, writer->rows);
	rows_add(writer->rows, end, RULE_NONE);
}

static void note_frame(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	struct writer *writer = context;

	writer->code->budget--;
	writer->range.has_frame |= sp_offset > 0;
}

/* Parent and child share the code from the system call to the return. The rest is the child's. */
static void write_clone(struct writer *writer, const struct go_function *function)
{
	struct binary *binary = writer->code->binary;
	const struct arch_unwinding *arch = binary_arch(binary)->unwinding;
	size_t size = MIN(function->end - function->start, MAX_CLONE_BYTES), at = 0;
	struct outline next = { INSTRUCTION_PLAIN };
	uint8_t bytes[MAX_CLONE_BYTES];
	uint64_t offset;

	if (!arch->frames || !binary_offset_of(binary, function->start, &offset) ||
	    !binary_read(binary, offset, bytes, size))
		return;
	writer->range.stack = GO_SAME_STACK;
	for (; next.kind != INSTRUCTION_RETURN; at += next.size) {
		if (!arch->frames->step(bytes + at, size - at, arch->word_bytes, &next, NULL))
			return;
		write_range(function->start + at, function->start + at + next.size, 0, writer);
		if (next.is_system_call)
			writer->range.kind = UNWIND_CLONED;
	}
	rows_add(writer->rows, function->start + at, RULE_ROOT);
	rows_add(writer->rows, function->end, RULE_NONE);
}

static enum go_stack stack_of(const struct go_function *function)
{
	if (!(function->flags & GO_WRITES_SP))
		return GO_SAME_STACK;
	if (!strcmp(function->name, "runtime.systemstack"))
		return GO_SYSTEM_STACK;
	return !strcmp(function->name, "runtime.asmcgocall") ? GO_C_STACK : GO_OTHER_STACK;
}

static void write_function(struct go_code *code, const struct go_function *function,
			   struct rows *rows)
{
	struct writer writer = {
		code,
		rows,
		.range.kind =
			g_strv_contains(injected, function->name) ? UNWIND_INJECTED : UNWIND_OFFSET,
		.range.stack = stack_of(function),
	};

	go_function_each_sp_offset(code->table, function, note_frame, &writer);
	for (size_t i = 0; function->flags && i < G_N_ELEMENTS(specials); i++) {
		const struct special *special = &specials[i];

		if (strcmp(function->name, special->name) != 0)
			continue;
		/* A return address is looked up one byte earlier. */
		rows_add(rows, function->start - (special->rule == RULE_SIGNAL), special->rule);
		return;
	}
	/* Go's own tracebacks end at the signal handler, but the kernel's frame leads on. */
	if ((function->flags & GO_TOP_FRAME && strcmp(function->name, "runtime.sigtramp") != 0) ||
	    function->start == binary_entry_point(code->binary)) {
		rows_add(rows, function->start, RULE_ROOT);
		return;
	}
	rows_add(rows, function->start, RULE_NONE);
	/* Without a frame, nothing records the old stack. Only clone keeps it, in the parent. */
	if (!writer.range.has_frame && !strcmp(function->name, "runtime.clone"))
		write_clone(&writer, function);
	else if (writer.range.stack != GO_OTHER_STACK || writer.range.has_frame)
		go_function_each_sp_offset(code->table, function, write_range, &writer);
}

void go_code_write_rows(struct go_code *code, uint64_t end, struct rows *rows)
{
	struct go_function function;

	for (; code->next < go_function_count(code->table) && code->budget > 0; code->next++) {
		if (!go_function_get(code->table, code->next, &function))
			continue;
		if (function.start >= end)
			break;
		write_function(code, &function, rows);
	}
}
