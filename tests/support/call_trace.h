/*
 * Unwinds a program that runs under emulation, as a recorded stack is unwound. The truth is the
 * calls that the test has seen it make.
 */
#pragma once

#include "support/emulated.h"
#include "unwind/saved_stack.h"
#include "unwind/table.h"

#define TRACE_MOST_STEPS 200000
#define TRACE_MOST_FILES 8
#define TRACE_MOST_CALLS 64

struct call_trace {
	struct emulated program;
	const struct arch_unwinding *arch;
	uint64_t stack_end; /* the test sets it */
	/* A file's id is one more than its index. */
	struct code_mapping mappings[TRACE_MOST_FILES];
	struct unwind_table *tables[TRACE_MOST_FILES];
	size_t file_count;
	struct traced_call {
		uint64_t frame, return_address;
	} calls[TRACE_MOST_CALLS];
	size_t call_count;
	GHashTable *seen;
	size_t points, whole, wrong;
};

void trace_start(struct call_trace *trace, const struct arch_unwinding *arch, const char *command);
/* Prints the counts, which stay. */
void trace_finish(struct call_trace *trace);

/* Files are found as the program reaches them. This is for code in none. It takes the table. */
void trace_add_code(struct call_trace *trace, struct code_mapping mapping,
		    struct unwind_table *table);
bool trace_knows_code(const struct call_trace *trace, uint64_t pc);

void trace_add_call(struct call_trace *trace, uint64_t frame, uint64_t return_address);
/* Gives the return address of the innermost call. */
uint64_t trace_end_call(struct call_trace *trace);
/* A point is an instruction at a height of the stack, so loops are not checked over and over. */
void trace_check_point(struct call_trace *trace, const struct user_registers *registers);

/* A group's setup. Waking a process on another CPU would be most of a step's cost. */
int trace_stay_on_one_cpu(void **state);
