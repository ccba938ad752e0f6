/* Rules from frame sections and machine code that are written out here, byte by byte. */
#include <dwarf.h>

#include "arch/x86_64/flow.h"
#include "arch/x86_64/registers.h"
#include "arch/x86_64/unwinding.h"
#include "base/quantity.h"
#include "support/test.h"
#include "support/unwind_tables.h"
#include "unwind/cfi.h"

#define ADDRESS 0x401000
#define BYTES(...) ((uint8_t[]){ __VA_ARGS__ }), sizeof((uint8_t[]){ __VA_ARGS__ })
#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1
#define RSP(offset, rbp, rbx) UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, offset, rbp, rbx)
#define ENTRY RSP(8, 0, 0)

static void begin(struct rows *rows, size_t size)
{
	assert_true(rows_init(rows, 0, size, 16 * MIB));
	rows_begin_segment(rows, ADDRESS, 0, size);
}

static void append_record(GByteArray *section, const uint8_t *head, size_t head_size,
			  const uint8_t *tail, size_t tail_size)
{
	uint32_t length = head_size + tail_size;

	g_byte_array_append(section, (uint8_t *)&length, sizeof(length));
	g_byte_array_append(section, head, head_size);
	g_byte_array_append(section, tail, tail_size);
}

/* The rule at the second byte of a function, whose FDE in .debug_frame has this program. */
static uint64_t rule_of_program(const uint8_t *program, size_t size)
{
	g_autoptr(GByteArray) section = g_byte_array_new();
	g_autoptr(unwind_table) table = NULL;
	struct cfi_function function;
	size_t position = 0;
	struct rows rows;
	struct cfi cfi;

	append_record(section, BYTES(255, 255, 255, 255, 1, 0, 1, 0x78, 16),
		      BYTES(DW_CFA_def_cfa, UNWIND_RSP, 8, DW_CFA_offset | 16, 1));
	append_record(section,
		      BYTES(0, 0, 0, 0, 0, 0x10, 0x40, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0),
		      program, size);
	cfi = (struct cfi){ &x86_64_unwinding, section->data, section->len };
	begin(&rows, 2);
	assert_true(cfi_next_function(&cfi, &position, &function));
	cfi_write_rows(&cfi, &function, &rows);
	table = rows_finish(&rows);
	return table_rule_at(table, 1);
}

#define assert_program(rule, ...) assert_int_equal(rule_of_program(BYTES(__VA_ARGS__)), rule)

static void a_popped_register_is_not_sought_below_rsp(void **state)
{
	assert_program(RSP(16, 0, 2), DW_CFA_def_cfa_offset, 16, DW_CFA_offset | UNWIND_RBX, 2);
	assert_program(ENTRY, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | UNWIND_RBX, 2,
		       DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 8);
	/* One that was saved in the red zone is. */
	assert_program(RSP(8, 0, 2), DW_CFA_offset | UNWIND_RBX, 2);
}

static void unusual_frames_have_their_kinds(void **state)
{
	assert_program(RULE_ROOT, DW_CFA_undefined, 16);
	assert_program(UNWIND_RULE(UNWIND_IN_REGISTER, UNWIND_RDI, 0, 0, 0), DW_CFA_def_cfa_offset,
		       0, DW_CFA_register, 16, UNWIND_RDI);
	assert_program(UNWIND_RULE(UNWIND_DEREF_PLUS_8, UNWIND_RSP, 40, 0, 0),
		       DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 40, DW_OP_deref,
		       DW_OP_plus_uconst, 8);
	assert_program(
		UNWIND_RULE(UNWIND_DEREF, UNWIND_RBP, -8, UNWIND_SLOT_BY_FP, UNWIND_SLOT_BY_FP + 2),
		DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref, DW_CFA_expression,
		UNWIND_RBP, 2, DW_OP_breg6, 0, DW_CFA_expression, UNWIND_RBX, 2, DW_OP_breg6, 0x70);
	assert_program(RSP(8, UNWIND_SLOT_LOST, 0), DW_CFA_register, UNWIND_RBP, UNWIND_R9);
}

static void what_a_row_cannot_hold_is_not_approximated(void **state)
{
	uint8_t nested[100];

	assert_program(RULE_UNSUPPORTED, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 40, DW_OP_deref,
		       DW_OP_plus_uconst, 56);
	assert_program(RULE_UNSUPPORTED, DW_CFA_def_cfa_offset, 0x80, 0x80, 0x80, 0x40);
	assert_program(RULE_UNSUPPORTED, DW_CFA_def_cfa_register, 17);
	assert_program(RULE_UNSUPPORTED, DW_CFA_offset | 16, 2);
	assert_program(RULE_UNSUPPORTED, DW_CFA_register, UNWIND_RSP, UNWIND_R8);
	assert_program(RULE_UNSUPPORTED, DW_CFA_restore_state);
	assert_program(RULE_UNSUPPORTED, DW_CFA_def_cfa, UNWIND_RSP);
	assert_program(RULE_UNSUPPORTED, DW_CFA_high_user, 0);
	memset(nested, DW_CFA_remember_state, sizeof(nested));
	assert_int_equal(rule_of_program(nested, sizeof(nested)), RULE_UNSUPPORTED);
}

static uint64_t rule_of_code(const uint8_t *bytes, size_t size, uint32_t at)
{
	struct bare_code code = { bytes, size, ADDRESS, ADDRESS, ADDRESS + size, .word_bytes = 8 };
	g_autoptr(unwind_table) table = NULL;
	int64_t budget = 100000;
	struct rows rows;

	begin(&rows, size);
	x86_follow_code(&code, &budget, &rows);
	table = rows_finish(&rows);
	return table_rule_at(table, at);
}

#define assert_code(text, at, rule) assert_int_equal(rule_of_code(CODE(text), at), rule)
#define CALL_OUT "\xe8\0\0\0\x10"

static void a_return_proves_a_height(void **state)
{
	/* push %rbx; sub $16, %rsp; call; add $16, %rsp; pop %rbx; ret */
	assert_code("\x53\x48\x83\xec\x10" CALL_OUT "\x48\x83\xc4\x10\x5b\xc3", 9, RSP(32, 0, 2));
	/* push %rbp; mov %rsp, %rbp; sub %rdi, %rsp; call; leave; ret */
	assert_code("\x55\x48\x89\xe5\x48\x29\xfc" CALL_OUT "\xc9\xc3", 11,
		    UNWIND_RULE(UNWIND_OFFSET, UNWIND_RBP, 16, 2, 0));
	/* mov %edi, %ebp; ret */
	assert_code("\x89\xfd\xc3", 2, RSP(8, UNWIND_SLOT_LOST, 0));
}

static void code_that_proves_nothing_has_no_rule(void **state)
{
	assert_code("\x50\xc3", 0, RULE_NONE);		   /* push; ret */
	assert_code("\x5b\xc3", 0, RULE_NONE);		   /* pop; ret */
	assert_code("\x50\x75\xfd\x58\xc3", 0, RULE_NONE); /* a loop that pushes */
	assert_code("\xff\xc0\xff\xe0", 0, RULE_NONE);	   /* inc %eax; jmp *%rax */
	assert_code("\x48\x89\xfc\xc3", 3, RULE_NONE);	   /* mov %rdi, %rsp; ret */
}

static void a_function_does_not_inherit_the_frame_of_a_call_that_never_returns(void **state)
{
	/* push %rbx; call; and then another function: xor %eax, %eax; ret */
	assert_code("\x53" CALL_OUT "\x31\xc0\xc3", 5, RSP(16, 0, 2));
	assert_code("\x53" CALL_OUT "\x31\xc0\xc3", 6, ENTRY);
}

static void a_new_thread_is_a_root_and_its_parent_is_not(void **state)
{
	/* syscall; test %eax, %eax; jnz 1f; xor %ebp, %ebp; pop %rdi; call *%r9; hlt; 1: ret */
	static const char clone[] = "\x0f\x05\x85\xc0\x75\x07\x31\xed\x5f\x41\xff\xd1\xf4\xc3";

	assert_code(clone, 11, RULE_ROOT);
	/* Until they part, the result of the system call tells which it is. */
	assert_code(clone, 2, rule_of_kind(ENTRY, UNWIND_CLONED));
	assert_code(clone, 13, ENTRY);
}

static void a_lazy_plt_counts_what_it_pushes(void **state)
{
	static const char plt[] = "\xff\x35\0\1\0\0\xff\x25\0\1\0\0\x0f\x1f\x40\0"
				  "\xff\x25\0\1\0\0\x68\0\0\0\0\xe9\xe0\xff\xff\xff";

	assert_code(plt, 16, ENTRY);
	assert_code(plt, 22, ENTRY);
	assert_code(plt, 27, RSP(16, 0, 0));
	assert_code(plt, 0, RSP(16, 0, 0));
	assert_code(plt, 6, RSP(24, 0, 0));
}

/* Each block's guess runs through all the later ones before it fails. */
static void the_budget_ends_work_that_would_be_quadratic(void **state)
{
	static uint8_t bytes[64 * KIB];
	struct bare_code code = { bytes,   sizeof(bytes),	    ADDRESS,
				  ADDRESS, ADDRESS + sizeof(bytes), .word_bytes = 8 };
	int64_t budget = 200000;
	struct rows rows;

	for (size_t i = 0; i < sizeof(bytes); i += 2)
		bytes[i] = 0xeb;	 /* jmp to the next */
	bytes[sizeof(bytes) - 2] = 0x5b; /* pop */
	begin(&rows, sizeof(bytes));
	x86_follow_code(&code, &budget, &rows);
	assert_in_range(-budget, 0, 10);
	unwind_table_destroy(rows_finish(&rows));
}

static void random_rows_read_back_as_they_were_written(void **state)
{
	enum {
		SIZE = 10 * 4096 + 77
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static uint64_t expected[SIZE];

	for (int round = 0; round < 20; round++) {
		g_autoptr(unwind_table) table = NULL;
		struct rows rows;

		begin(&rows, SIZE);
		for (uint32_t at = 0; at < SIZE;) {
			uint64_t rule = RSP(8 * g_rand_int_range(random, 1, 4), 0, 0);
			int length =
				g_rand_int_range(random, 0, 2 << g_rand_int_range(random, 5, 14));

			rows_add(&rows, ADDRESS + at, rule);
			for (; length && at < SIZE; length--)
				expected[at++] = rule;
		}
		table = rows_finish(&rows);
		assert_true(table_is_well_formed(table));
		for (uint32_t at = 0; at < SIZE; at++)
			assert_int_equal(table_rule_at(table, at), expected[at]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_popped_register_is_not_sought_below_rsp),
		cmocka_unit_test(unusual_frames_have_their_kinds),
		cmocka_unit_test(what_a_row_cannot_hold_is_not_approximated),
		cmocka_unit_test(a_return_proves_a_height),
		cmocka_unit_test(code_that_proves_nothing_has_no_rule),
		cmocka_unit_test(
			a_function_does_not_inherit_the_frame_of_a_call_that_never_returns),
		cmocka_unit_test(a_new_thread_is_a_root_and_its_parent_is_not),
		cmocka_unit_test(a_lazy_plt_counts_what_it_pushes),
		cmocka_unit_test(the_budget_ends_work_that_would_be_quadratic),
		cmocka_unit_test(random_rows_read_back_as_they_were_written),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
