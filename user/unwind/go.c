#include "unwind/go.h"

/* Functions may share their lists of stack heights, so the file's size does not bound the work. */
#define RANGE_BUDGET 32000000

/* The runtime's assembly that its flags do not describe. */
static const struct special {
	const char *name;
	uint64_t rule;
	bool only_if_frameless;
} specials[] = {
	/* These switch to the thread's own stack, and rbp still leads back to the goroutine's. */
	{ "runtime.systemstack", UNWIND_RULE(UNWIND_OLD_GO_SWITCH, 0, 0, 0, 0), true },
	{ "runtime.asmcgocall", RULE_FRAME_POINTER, true },
	/* These park the goroutine, which may then run elsewhere: a new stack starts. */
	{ "runtime.mcall", RULE_ROOT },
	{ "runtime.morestack", RULE_ROOT },
	{ "runtime.sigreturn", RULE_SIGNAL },
	{ "runtime.sigreturn__sigaction", RULE_SIGNAL },
};

struct writer {
	struct go_code *code;
	struct rows *rows;
	bool switches_stacks;
	bool has_frame;
};

struct go_code go_code_find(struct binary *binary)
{
	const struct go_table *table = binary_go_table(binary);
	size_t count = table ? go_function_count(table) : 0;
	struct go_function first, last;

	if (!count || !go_function_get(table, 0, &first) ||
	    !go_function_get(table, count - 1, &last) || last.end <= first.start)
		return (struct go_code){ 0 };
	return (struct go_code){ table, first.start, last.end, .budget = RANGE_BUDGET };
}

static void write_range(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	struct writer *writer = context;
	uint64_t rule = RULE_NONE;

	/* Each frame starts with the caller's rbp. No other register outlives a call. */
	if (sp_offset > 0 && writer->switches_stacks)
		rule = RULE_FRAME_POINTER;
	else if (sp_offset >= 0 && sp_offset < UNWIND_MAX_OFFSET - 8)
		rule = UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, sp_offset + 8,
				   sp_offset ? 2 : UNWIND_SLOT_SAME, UNWIND_SLOT_LOST);
	rows_add(writer->rows, start, rule);
	rows_add(writer->rows, end, RULE_NONE);
}

static void note_frame(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	struct writer *writer = context;

	writer->code->budget--;
	writer->has_frame |= sp_offset > 0;
}

static void write_function(struct go_code *code, const struct go_function *function,
			   struct rows *rows)
{
	struct writer writer = { code, rows, function->flags & GO_WRITES_SP };

	go_function_each_sp_offset(code->table, function, note_frame, &writer);
	for (size_t i = 0; function->flags && i < G_N_ELEMENTS(specials); i++) {
		const struct special *special = &specials[i];

		if (strcmp(function->name, special->name) != 0 ||
		    (special->only_if_frameless && writer.has_frame))
			continue;
		/* A return address is looked up one byte earlier. */
		rows_add(rows, function->start - (special->rule == RULE_SIGNAL), special->rule);
		return;
	}
	/* Go's own tracebacks end at the signal handler, but the kernel's frame leads on. */
	if (function->flags & GO_TOP_FRAME && strcmp(function->name, "runtime.sigtramp") != 0) {
		rows_add(rows, function->start, RULE_ROOT);
		return;
	}
	rows_add(rows, function->start, RULE_NONE);
	/* Without a frame, nothing records the old stack. Only clone keeps it, in the parent. */
	if (!writer.switches_stacks || writer.has_frame || !strcmp(function->name, "runtime.clone"))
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
