#include "unwind/go.h"

#include "arch/arch.h"

/* Functions may share their lists of stack heights, so the file's size does not bound the work. */
#define RANGE_BUDGET 32000000
#define MAX_CLONE_BYTES 256

/* The runtime's assembly that its flags do not describe. */
static const struct special {
	const char *name;
	uint64_t rule;
	bool only_if_frameless;
} specials[] = {
	/* These switch to the thread's own stack, and the frame pointer still leads back to the
	   goroutine's. */
	{ "runtime.systemstack", UNWIND_RULE(UNWIND_OLD_GO_SWITCH, 0, 0, 0, 0), true },
	{ "runtime.asmcgocall", RULE_FRAME_POINTER, true },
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
	bool switches_stacks;
	bool has_frame;
	bool is_injected;
};

struct go_code go_code_find(struct binary *binary)
{
	const struct go_table *table =
		binary_arch(binary)->unwinding->go_rule ? binary_go_table(binary) : NULL;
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
	uint64_t rule = binary_arch(writer->code->binary)->unwinding->go_rule(sp_offset);

	if (sp_offset > 0 && writer->switches_stacks)
		rule = RULE_FRAME_POINTER;
	else if (writer->is_injected && rule != RULE_NONE)
		rule = rule_of_kind(rule, UNWIND_INJECTED);
	rows_add(writer->rows, start, rule);
	rows_add(writer->rows, end, RULE_NONE);
}

static void note_frame(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	struct writer *writer = context;

	writer->code->budget--;
	writer->has_frame |= sp_offset > 0;
}

/* Parent and child share the code from the system call to the return. The rest is the child's. */
static void write_clone(struct go_code *code, const struct go_function *function, struct rows *rows)
{
	const struct arch *arch = binary_arch(code->binary);
	size_t size = MIN(function->end - function->start, MAX_CLONE_BYTES);
	uint64_t rule = arch->unwinding->go_rule(0), offset;
	uint8_t bytes[MAX_CLONE_BYTES];
	struct instruction next;

	if (!arch->decoder || !binary_offset_of(code->binary, function->start, &offset) ||
	    !binary_read(code->binary, offset, bytes, size))
		return;
	for (size_t at = 0; rule != RULE_ROOT; at += next.length) {
		if (!arch->decoder->decode(bytes + at, size - at, function->start + at, &next)) {
			rows_add(rows, function->start + at, RULE_NONE);
			return;
		}
		rows_add(rows, next.address, rule);
		if (next.flow == FLOW_CALL)
			rule = rule_of_kind(rule, UNWIND_CLONED);
		else if (next.flow == FLOW_END)
			rule = RULE_ROOT;
	}
	rows_add(rows, next.address + next.length, rule);
	rows_add(rows, function->end, RULE_NONE);
}

static void write_function(struct go_code *code, const struct go_function *function,
			   struct rows *rows)
{
	struct writer writer = { code, rows, function->flags & GO_WRITES_SP,
				 .is_injected = g_strv_contains(injected, function->name) };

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
	if (!writer.switches_stacks || writer.has_frame)
		go_function_each_sp_offset(code->table, function, write_range, &writer);
	else if (!strcmp(function->name, "runtime.clone"))
		write_clone(code, function, rows);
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
