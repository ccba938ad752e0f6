/* What it takes to build an architecture's unwind tables, and to walk a recorded stack by them. */
#pragma once

#include <glib.h>

#include "stack.h"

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

	/* For a signal frame that has the old stack pointer this far above the present one. */
	uint64_t (*signal_rule)(int64_t offset);
	/* For Go code that has moved the stack pointer by so much. May be NULL. */
	uint64_t (*go_rule)(int32_t sp_offset);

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
