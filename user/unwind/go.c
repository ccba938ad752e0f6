#include "unwind/go.h"

/* The runtime's assembly that its flags do not describe. */
static const struct special {
	const char *name;
	uint64_t rule;
} specials[] = {
	/* These switch to the thread's own stack, and rbp still leads back to the goroutine's. */
	{ "runtime.systemstack", RULE_FRAME_POINTER },
	{ "runtime.asmcgocall", RULE_FRAME_POINTER },
	/* These park the goroutine, which may then run elsewhere: the thread's stack starts anew.
	 */
	{ "runtime.mcall", RULE_ROOT },
	{ "runtime.morestack", RULE_ROOT },
	{ "runtime.sigreturn", RULE_SIGNAL },
	{ "runtime.sigreturn__sigaction", RULE_SIGNAL },
};

struct writer {
	struct rows *rows;
	bool switches_stacks;
};

struct go_code go_code_find(struct binary *binary)
{
	const struct go_table *table = binary_go_table(binary);
	size_t count = table ? go_function_count(table) : 0;
	struct go_function first, last;

	if (!count || !go_function_get(table, 0, &first) ||
	    !go_function_get(table, count - 1, &last) || last.end <= first.start)
		return (struct go_code){ 0 };
	return (struct go_code){ table, first.start, last.end };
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

static void note_frame(uint64_t start, uint64_t end, int32_t sp_offset, void *has_frame)
{
	*(bool *)has_frame |= sp_offset > 0;
}

static void write_function(const struct go_table *table, const struct go_function *function,
			   struct rows *rows)
{
	struct writer writer = { rows, function->flags & GO_WRITES_SP };
	bool has_frame = false;

	for (size_t i = 0; function->flags && i < G_N_ELEMENTS(specials); i++) {
		if (!strcmp(function->name, specials[i].name)) {
			/* A return address is looked up one byte earlier. */
			rows_add(rows, function->start - (specials[i].rule == RULE_SIGNAL),
				 specials[i].rule);
			return;
		}
	}
	/* Go's own tracebacks end at the signal handler, but the kernel's frame leads on. */
	if (function->flags & GO_TOP_FRAME && strcmp(function->name, "runtime.sigtramp") != 0) {
		rows_add(rows, function->start, RULE_ROOT);
		return;
	}
	rows_add(rows, function->start, RULE_NONE);
	if (writer.switches_stacks)
		go_function_each_sp_offset(table, function, note_frame, &has_frame);
	/* Without a frame, nothing records the old stack. Only clone keeps it, in the parent. */
	if (!writer.switches_stacks || has_frame || !strcmp(function->name, "runtime.clone"))
		go_function_each_sp_offset(table, function, write_range, &writer);
}

void go_code_write_rows(struct go_code *code, uint64_t end, struct rows *rows)
{
	struct go_function function;

	for (; code->next < go_function_count(code->table) && !rows->too_large; code->next++) {
		if (!go_function_get(code->table, code->next, &function))
			continue;
		if (function.start >= end)
			break;
		write_function(code->table, &function, rows);
	}
}
