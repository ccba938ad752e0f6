/*
 * The tables and the stepper on an architecture whose calls leave the return address in a register.
 * The columns and the programs are those that compilers write for arm64.
 */
#include <dwarf.h>

#include "base/quantity.h"
#include "stepper/walk.h"
#include "support/test.h"
#include "support/unwind_tables.h"
#include "unwind/cfi.h"

#define ARCH_RESULT_REGISTER 0
#define ARCH_FRAME_POINTER 1
#define ARCH_SECOND_REGISTER 2
#define ARCH_STACK_POINTER 3
#define ARCH_HAS_LINK_REGISTER true
#define ARCH_SIGNATURE_BITS 0UL

enum {
	X29 = 29,
	X30,
	SP
};

static const struct arch_unwinding arch = {
	.word_bytes = 8,
	.columns = { 0, X29, X30, SP },
	.return_column = X30,
	.stack_pointer = ARCH_STACK_POINTER,
	.frame_pointer = ARCH_FRAME_POINTER,
	.second_register = ARCH_SECOND_REGISTER,
};

/* Functions, by their addresses. */
enum {
	LEAF = 0x10,
	SMALL = 0x20,
	LARGE = 0x30,
	START = 0x40,
	FUNCTION_BYTES = 0x10
};

#define STACK 0x10000
#define LARGE_FRAME_WORDS 512

struct walk_port {
	struct walk walk;
	struct unwind_table *table;
	uint64_t stack[LARGE_FRAME_WORDS + 8];
};

static bool port_read(struct walk_port *port, uint64_t address, uint64_t *word)
{
	assert_in_range(address, STACK, STACK + sizeof(port->stack) - 8);
	*word = port->stack[(address - STACK) / 8];
	return true;
}

static enum stack_end port_locate(struct walk_port *port, uint64_t pc, uint64_t *frame,
				  uint64_t *row)
{
	*frame = pc & -FUNCTION_BYTES;
	*row = table_rule_at(port->table, pc);
	return STACK_GOES_ON;
}

#define arch_refine_row(port, row, is_in_file) (row)
#define arch_step_signal(port, row) STACK_UNSUPPORTED_RULE
#define arch_step_frame_pointer(port, is_in_file) STACK_BAD_FRAME_POINTER
#include "stepper/step.h"

#define PROGRAM(...) ((uint8_t[]){ __VA_ARGS__ }), sizeof((uint8_t[]){ __VA_ARGS__ })

static void add_function(GByteArray *section, uint64_t start, const uint8_t *program, size_t size)
{
	struct {
		uint32_t length, cie;
		uint64_t start, size;
	} head = { sizeof(head) - sizeof(head.length) + size, 0, start, FUNCTION_BYTES };

	g_byte_array_append(section, (uint8_t *)&head, sizeof(head));
	g_byte_array_append(section, program, size);
}

static struct unwind_table *build_table(void)
{
	g_autoptr(GByteArray) section = g_byte_array_new();
	struct cfi_function function;
	struct rows rows;

	g_byte_array_append(section, PROGRAM(12, 0, 0, 0, 255, 255, 255, 255, 1, 0, 4, 0x78, X30,
					     DW_CFA_def_cfa, SP, 0));
	add_function(section, LEAF, PROGRAM(DW_CFA_nop));
	/* stp x29, x30, [sp, #-32]! */
	add_function(section, SMALL,
		     PROGRAM(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 32, DW_CFA_offset | X29,
			     4, DW_CFA_offset | X30, 3));
	/* sub sp, sp, #4096; stp x29, x30, [sp] */
	add_function(section, LARGE,
		     PROGRAM(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 0x80, 0x20,
			     DW_CFA_advance_loc | 1, DW_CFA_offset | X29, 0x80, 4,
			     DW_CFA_offset | X30, 0xff, 3));
	add_function(section, START, PROGRAM(DW_CFA_undefined, X30));

	struct cfi cfi = { &arch, section->data, section->len };

	assert_true(rows_init(&rows, 0, KIB, MIB));
	rows_begin_segment(&rows, 0, 0, KIB);
	for (size_t position = 0; cfi_next_function(&cfi, &position, &function);)
		cfi_write_rows(&cfi, &function, &rows);
	return rows_finish(&rows);
}

/* The stack has a frame of SMALL, called by LARGE, called by START. `expected` ends with 0. */
static void assert_walk(uint64_t pc, uint64_t sp, uint64_t link, enum stack_end end,
			const uint64_t *expected)
{
	g_autoptr(unwind_table) table = build_table();
	struct walk_port port = { .table = table, .stack = { [1] = LARGE + 12, [5] = START + 4 } };

	walk_start(&port.walk, &(struct user_registers){ pc, { 0, 0, link, sp } });
	while (port.walk.end == STACK_GOES_ON)
		port.walk.end = walk_step(&port);
	assert_int_equal(port.walk.end, end);
	assert_memory_equal(port.walk.frames, expected, port.walk.depth * sizeof(*expected));
	assert_int_equal(expected[port.walk.depth], 0);
}

static void a_leaf_returns_by_the_register_and_its_callers_by_the_stack(void **state)
{
	assert_walk(LEAF + 4, STACK, SMALL + 8, STACK_WHOLE,
		    (uint64_t[]){ LEAF, SMALL, LARGE, START, 0 });
}

static void the_register_counts_until_the_prologue_has_saved_it(void **state)
{
	assert_walk(SMALL, STACK + 32, LARGE + 12, STACK_WHOLE,
		    (uint64_t[]){ SMALL, LARGE, START, 0 });
	assert_walk(SMALL + 8, STACK, SMALL + 8, STACK_WHOLE,
		    (uint64_t[]){ SMALL, LARGE, START, 0 });
}

static void a_caller_that_did_not_save_the_register_is_cut(void **state)
{
	assert_walk(LEAF, STACK, LEAF + 8, STACK_UNSUPPORTED_RULE, (uint64_t[]){ LEAF, LEAF, 0 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leaf_returns_by_the_register_and_its_callers_by_the_stack),
		cmocka_unit_test(the_register_counts_until_the_prologue_has_saved_it),
		cmocka_unit_test(a_caller_that_did_not_save_the_register_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
