/* Tables of this machine's own libraries, against libdw and against their compilers. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

#include "arch/x86_64/registers.h"
#include "base/quantity.h"
#include "elf/go_table.h"
#include "elf/symbols.h"
#include "support/test.h"
#include "support/unwind_tables.h"
#include "unwind/bounds.h"
#include "unwind/marks.h"
#include "unwind/rows.h"

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"
#define TRAMPOLINE_BYTES 32
#define LIMIT (64 * MIB)

static struct binary *open_binary(const char *path)
{
	struct binary *binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

	assert_non_null(binary);
	return binary;
}

static void check_slot(Dwarf_Frame *frame, int number, uint64_t rule, uint8_t slot)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	int64_t below;

	assert_int_equal(dwarf_frame_register(frame, number, room, &ops, &count), 0);
	if (!count) {
		/* libdw 0.188 takes an rbx that is never mentioned for lost. */
		assert_true(slot == UNWIND_SLOT_SAME || (slot == UNWIND_SLOT_LOST && ops));
	} else if (count == 2 && ops[1].atom == DW_OP_plus_uconst) {
		below = -(int64_t)ops[1].number;
		if (slot != UNWIND_SLOT_SAME)
			assert_int_equal(slot, rule_slot_below_cfa(below, 8));
		else /* it has been popped */
			assert_true(UNWIND_ROW_BASE(rule) == UNWIND_RSP &&
				    below > UNWIND_ROW_OFFSET(rule));
	} else if (ops[count - 1].atom == DW_OP_breg6 && slot != UNWIND_SLOT_SAME &&
		   slot != UNWIND_SLOT_LOST) {
		assert_int_equal(slot, UNWIND_SLOT_BY_FP - (int64_t)ops[count - 1].number / 8);
	}
}

static void check_rule(Dwarf_Frame *frame, uint64_t rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	bool is_signal;

	dwarf_frame_info(frame, NULL, NULL, &is_signal);
	assert_int_equal(UNWIND_ROW_KIND(rule) == UNWIND_SIGNAL, is_signal);
	assert_int_equal(dwarf_frame_register(frame, 16, room, &ops, &count), 0);
	assert_int_equal(UNWIND_ROW_KIND(rule) == UNWIND_ROOT, !count);
	if (is_signal || !count)
		return;
	if (UNWIND_ROW_KIND(rule) == UNWIND_IN_REGISTER) {
		assert_int_equal(ops[0].atom, DW_OP_regx);
		assert_int_equal(ops[0].number, UNWIND_ROW_BASE(rule));
		return;
	}
	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	if (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET) {
		assert_int_equal(count, 1);
		assert_int_equal(ops[0].number, UNWIND_ROW_BASE(rule));
		assert_int_equal(ops[0].number2, UNWIND_ROW_OFFSET(rule));
	} else if (UNWIND_ROW_KIND(rule) == UNWIND_PLT) {
		assert_int_equal(count, 9);
		assert_int_equal(ops[4].atom - DW_OP_lit0, UNWIND_ROW_OFFSET(rule));
	} else {
		assert_int_equal(UNWIND_ROW_KIND(rule),
				 count == 2 ? UNWIND_DEREF : UNWIND_DEREF_PLUS_8);
		assert_int_equal(ops[0].atom - DW_OP_breg0, UNWIND_ROW_BASE(rule));
		assert_int_equal(ops[0].number, UNWIND_ROW_OFFSET(rule));
	}
	check_slot(frame, UNWIND_RBP, rule, UNWIND_ROW_FP_SLOT(rule));
	check_slot(frame, UNWIND_RBX, rule, UNWIND_ROW_SECOND_SLOT(rule));
}

/* There, rows differ from the call frame information on purpose. */
static bool is_marked(GArray *marks, uint64_t start, uint64_t end)
{
	for (guint i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);

		/* glibc's own signal trampoline is described well. */
		if (mark->rule != RULE_SIGNAL && end > mark->start - mark->is_planted &&
		    start < mark->end + (mark->is_planted ? TRAMPOLINE_BYTES : 0))
			return true;
	}
	return false;
}

static GArray *marks_of(struct binary *binary)
{
	size_t count;
	const struct segment *code = binary_segments(binary, &count);

	while (!(code->flags & PF_X))
		code++;
	return marks_find(binary, code);
}

/* The first and the last byte of each of libdw's rows. */
static void rows_agree_with_libdw(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autoptr(unwind_table) table = unwind_table_build(binary, LIMIT);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(binary_elf(binary));
	uint64_t offset = (uint64_t)table->first_page << UNWIND_PAGE_SHIFT;
	uint64_t end = offset + ((uint64_t)table->page_count << UNWIND_PAGE_SHIFT);
	size_t compared = 0, unsupported = 0, marked = 0;
	g_autoptr(GArray) marks = marks_of(binary);

	assert_true(table_is_well_formed(table));
	for (; offset < end; offset++) {
		uint64_t address, row_end, rule = table_rule_at(table, offset);
		Dwarf_Frame *frame;

		if (!binary_address_of(binary, offset, &address) ||
		    dwarf_cfi_addrframe(cfi, address, &frame))
			continue;
		dwarf_frame_info(frame, NULL, &row_end, NULL);
		offset += row_end - 1 - address;
		if (is_marked(marks, address, row_end)) {
			marked++;
			free(frame);
			continue;
		}
		assert_int_equal(table_rule_at(table, offset), rule);
		if (rule == RULE_UNSUPPORTED)
			unsupported++;
		else
			check_rule(frame, rule);
		compared++;
		free(frame);
	}
	dwarf_cfi_end(cfi);
	assert_in_range(compared, 1000, SIZE_MAX);
	assert_in_range(unsupported, 0, compared / 500);
	assert_in_range(marked, 0, 16);
}

/* A bit for each kind of row that the Go function has. */
static uint32_t kinds_in(struct binary *binary, const struct unwind_table *table, const char *name)
{
	struct go_function function;
	uint32_t kinds = 0;
	uint64_t offset;

	for (size_t i = 0; go_function_get(binary_go_table(binary), i, &function); i++)
		for (uint64_t at = function.start;
		     !strcmp(function.name, name) && at < function.end; at++)
			if (binary_offset_of(binary, at, &offset))
				kinds |= 1 << UNWIND_ROW_KIND(table_rule_at(table, offset));
	return kinds & ~(1 << UNWIND_NONE);
}

static void go_has_rows_for_the_addresses_that_no_call_pushed(void **state)
{
	g_autoptr(binary) binary = open_binary("build/workloads/go_stacks");
	g_autoptr(unwind_table) table = unwind_table_build(binary, LIMIT);

	assert_int_equal(kinds_in(binary, table, "runtime.clone"),
			 1 << UNWIND_OFFSET | 1 << UNWIND_CLONED | 1 << UNWIND_ROOT);
	assert_int_equal(kinds_in(binary, table, "runtime.asyncPreempt"), 1 << UNWIND_INJECTED);
	assert_int_equal(kinds_in(binary, table, "main.compute"), 1 << UNWIND_OFFSET);
}

/*
 * Compilers record a saved register some instructions late, and an epilogue may leave it or restore
 * it, so slots are compared only where both name one. A frame with both a fixed height and a frame
 * pointer can be described by either.
 */
static bool contradicts(uint64_t found, uint64_t truth)
{
	if (UNWIND_ROW_KIND(truth) != UNWIND_OFFSET)
		return UNWIND_ROW_KIND(truth) == UNWIND_ROOT && found != truth;
	if (UNWIND_ROW_KIND(found) != UNWIND_OFFSET)
		return true;
	if (UNWIND_ROW_FP_SLOT(truth) && UNWIND_ROW_FP_SLOT(found) &&
	    UNWIND_ROW_FP_SLOT(found) != UNWIND_ROW_FP_SLOT(truth))
		return true;
	if (UNWIND_ROW_BASE(found) != UNWIND_ROW_BASE(truth))
		return UNWIND_ROW_BASE(found) == UNWIND_RBP
			       ? UNWIND_ROW_OFFSET(found) != 8 * (int64_t)UNWIND_ROW_FP_SLOT(truth)
			       : UNWIND_ROW_BASE(truth) == UNWIND_RBP &&
					 UNWIND_ROW_OFFSET(found) == 8;
	return UNWIND_ROW_OFFSET(found) != UNWIND_ROW_OFFSET(truth);
}

static void following_the_code_finds_the_compilers_rules(void **state)
{
	g_autoptr(binary) original = open_binary(*state);
	g_autoptr(binary) bare = binary_without_cfi(*state, original);
	g_autoptr(unwind_table) truth = unwind_table_build(original, LIMIT);
	g_autoptr(unwind_table) found = unwind_table_build(bare, LIMIT);
	uint64_t offset = (uint64_t)truth->first_page << UNWIND_PAGE_SHIFT;
	uint64_t end = offset + ((uint64_t)truth->page_count << UNWIND_PAGE_SHIFT);
	size_t total = 0, covered = 0, wrong = 0;

	assert_true(table_is_well_formed(found));
	for (; offset < end; offset++) {
		uint64_t expected = table_rule_at(truth, offset),
			 rule = table_rule_at(found, offset);

		if (expected == RULE_NONE)
			continue;
		total++;
		covered += rule != RULE_NONE;
		wrong += rule != RULE_NONE && contradicts(rule, expected);
	}
	print_message("%s: of %zu bytes, %.1f%% have a rule, and %zu a wrong one\n", (char *)*state,
		      total, 100.0 * covered / total, wrong);
	assert_in_range(covered, total * 85 / 100, total - 1);
	/* Some of glibc's assembly pushes without saying so: there it is the truth that errs. */
	assert_in_range(wrong, 0, total / 1000);
}

static void a_file_without_section_headers_keeps_its_rules(void **state)
{
	g_autoptr(binary) original = open_binary(*state);
	g_autoptr(unwind_table) expected = unwind_table_build(original, LIMIT);
	g_autoptr(binary) bare = NULL;
	g_autoptr(unwind_table) table = NULL;
	g_autofree Elf64_Ehdr *header = NULL;
	uint64_t offset = (uint64_t)expected->first_page << UNWIND_PAGE_SHIFT;
	size_t size;

	assert_true(g_file_get_contents(*state, (char **)&header, &size, NULL));
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	bare = binary_of_bytes(header, size);
	table = unwind_table_build(bare, LIMIT);
	for (; offset < size; offset += 7)
		if (table_rule_at(expected, offset) != RULE_NONE)
			assert_int_equal(table_rule_at(table, offset),
					 table_rule_at(expected, offset));
}

static void the_limit_is_kept_to_the_word(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autoptr(unwind_table) table = unwind_table_build(binary, LIMIT);
	size_t bytes = table->word_count * sizeof(uint64_t);
	g_autoptr(unwind_table) just_fitting = unwind_table_build(binary, bytes);

	assert_non_null(just_fitting);
	assert_memory_equal(just_fitting->words, table->words, bytes);
	assert_null(unwind_table_build(binary, bytes - 1));
	assert_null(unwind_table_build(binary, 4 * KIB));
	assert_null(unwind_table_build(binary, 0));
}

static void function_bounds_are_those_of_the_symbols(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	uint64_t start, end;
	struct symbol symbol;
	size_t compared = 0;

	for (uint64_t address = 0; address < MIB; address += 101) {
		if (!binary_function_at(binary, address, &symbol) || symbol.is_stub ||
		    !g_str_has_prefix(symbol.name, "g_"))
			continue;
		assert_true(unwind_function_bounds(binary, address, &start, &end));
		assert_int_equal(start, symbol.start);
		assert_int_equal(end, symbol.start + symbol.size);
		compared++;
	}
	assert_in_range(compared, 1000, SIZE_MAX);
	assert_false(unwind_function_bounds(binary, 0, &start, &end));
	assert_false(unwind_function_bounds(binary, 100 * MIB, &start, &end));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(go_has_rows_for_the_addresses_that_no_call_pushed),
		TEST_ON(rows_agree_with_libdw, LIBRARIES "libc.so.6"),
		TEST_ON(rows_agree_with_libdw, LIBRARIES "ld-linux-x86-64.so.2"),
		TEST_ON(rows_agree_with_libdw, LIBRARIES "libmvec.so.1"),
		TEST_ON(rows_agree_with_libdw, LIBRARIES "libstdc++.so.6"),
		TEST_ON(rows_agree_with_libdw, LIBRARIES "libcrypto.so.3"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libc.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libglib-2.0.so.0"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libzstd.so.1"),
		TEST_ON(a_file_without_section_headers_keeps_its_rules, LIBRARIES "libc.so.6"),
		TEST_ON(function_bounds_are_those_of_the_symbols, LIBRARIES "libglib-2.0.so.0"),
		TEST_ON(the_limit_is_kept_to_the_word, LIBRARIES "libc.so.6"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
