/* What it takes to build an architecture's unwind tables, and to walk a recorded stack by them. */
#pragma once

#include <glib.h>

#include "stack.h"

struct frame_reader;
struct rows;
struct walk_port;

/* A piece of code that has no call frame information. */
struct bare_code {
	const uint8_t *bytes;
	uint32_t size;
	uint64_t address;
	/* The whole stretch without call frame information that this is a part of. */
	uint64_t gap_start, gap_end;
	uint64_t entry_point;
	uint8_t word_bytes;
	bool starts_function;
	uint64_t
		body_rule; /* for what cannot be followed, where call frame information gives one */
};

/* Instructions of a Go function that have the same frame, by Go's own table. */
struct go_range {
	uint64_t start, end;
	int32_t frame_bytes;   /* how far the function has lowered the stack pointer */
	enum unwind_kind kind; /* UNWIND_OFFSET, UNWIND_CLONED or UNWIND_INJECTED */
	bool has_frame;	       /* anywhere in the function */
	bool follows_prologue;
	/* Where else the function may have put the stack pointer. */
	enum go_stack {
		GO_SAME_STACK,
		GO_OTHER_STACK,
		GO_SYSTEM_STACK, /* it is runtime.systemstack */
		GO_C_STACK,	 /* it is runtime.asmcgocall */
	} stack;
};

/* Code whose rule is known from its bytes, because its call frame information would mislead. */
struct code_mark {
	uint64_t start, end;
	uint64_t rule;
	bool is_planted; /* its start is used as a return address, though no call comes before it */
};

/* No mark is longer. */
#define CODE_MARK_MAX_BYTES 256

#define NO_REGISTER_NUMBER 0xff

struct arch_unwinding {
	uint8_t word_bytes;
	/* For each register of a walk: its column in call frame information, and perf's number. */
	uint8_t columns[UNWIND_REGISTERS];
	uint8_t perf_numbers[UNWIND_REGISTERS];
	uint8_t return_column, perf_pc_number;
	/* Registers of a walk. If the second has the return column, it is a link register. */
	uint8_t stack_pointer, frame_pointer, second_register;
	/*
	 * Not 0 if each frame starts with its CFA, and the return address is saved this far above
	 * that. The stepper follows this back chain as its frame pointer.
	 */
	uint8_t back_chain_return_slot;

	/* For a signal frame that has the old stack pointer this far above the present one. */
	uint64_t (*signal_rule)(int64_t offset);
	/* May be NULL. */
	void (*write_go_range)(const struct go_range *range, struct rows *rows);
	/* Mends a rule from call frame information that is known to be wrong. May be NULL. */
	uint64_t (*mend_rule)(uint64_t rule);
	/*
	 * LLVM may describe only a function's body, and not each step into and out of it. This is
	 * the code alignment factor of its CIEs, or 0 if it is exact on this architecture.
	 */
	uint8_t body_only_code_factor;

	const struct frame_reader *frames; /* may be NULL */
	/* Whether it has only the bytes that linkers fill gaps with. */
	bool (*is_padding)(const uint8_t *bytes, size_t size);
	/* Whether it is a runtime's code that keeps frame pointers, as V8's builtins are. */
	bool (*keeps_frame_pointers)(const struct bare_code *code);
	/*
	 * Writes rules by following the code, and UNWIND_NONE where it bears none out. Each
	 * instruction that is decoded takes one from the budget, and the work ends with it.
	 */
	void (*follow_code)(const struct bare_code *code, int64_t *budget, struct rows *rows);
	/* NULL unless its C library has assembly that does so without saying it in its CFI. */
	bool (*moves_stack_pointer)(const struct bare_code *code);
	/* Appends each struct code_mark that lies in the code, in any order. */
	void (*find_marks)(const struct bare_code *code, GArray *marks);

	/* The stepper's walk_step, compiled against unwind/walk_port.h. */
	enum stack_end (*step)(struct walk_port *port);
};
