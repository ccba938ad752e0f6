/* Tables and names of Debian's arm64 libraries, against what binutils reads in them. */
#include <fcntl.h>

#include "arch/aarch64/registers.h"
#include "base/quantity.h"
#include "elf/symbols.h"
#include "support/test.h"
#include "support/unwind_tables.h"
#include "unwind/rows.h"

#define LIBRARIES "/usr/aarch64-linux-gnu/lib/"
#define PROGRAMS "build/workloads/arm64/stack_shapes-"
#define LIMIT (64 * MIB)

/* A row, with places that count from the CFA. 0 is for a register that is not saved. */
struct places {
	bool by_x29;
	int64_t cfa, x29, x30;
};

static struct binary *open_binary(const char *path)
{
	/* Only Debian 12 gets the cross compiler and its libraries. */
	if (access(LIBRARIES, F_OK) != 0)
		skip();

	struct binary *binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

	assert_non_null(binary);
	return binary;
}

static char *output_of(const char *tool, const char *path)
{
	g_autofree char *command = g_strconcat("aarch64-linux-gnu-", tool, " ", path, NULL);
	char *output = NULL;

	assert_true(g_spawn_command_line_sync(command, &output, NULL, NULL, NULL));
	return output;
}

static int64_t place_of_slot(uint64_t rule, int64_t slot)
{
	return slot < UNWIND_SLOT_BY_BASE
		       ? -8 * slot
		       : 8 * (slot - UNWIND_SLOT_BY_BASE) - UNWIND_ROW_OFFSET(rule);
}

static struct places places_of_rule(uint64_t rule)
{
	return (struct places){ UNWIND_ROW_BASE(rule) == UNWIND_X29, UNWIND_ROW_OFFSET(rule),
				place_of_slot(rule, UNWIND_ROW_FP_SLOT(rule)),
				place_of_slot(rule, UNWIND_ROW_SECOND_SLOT(rule)) };
}

/* readelf writes c-16, or a letter for a register that is not saved. */
static int64_t place_in_column(char **titles, char **cells, const char *title)
{
	for (size_t i = 0; titles[i] && cells[i]; i++)
		if (!strcmp(titles[i], title) && cells[i][0] == 'c')
			return strtol(cells[i] + 1, NULL, 10);
	return 0;
}

static char **words_of(const char *line)
{
	GStrvBuilder *words = g_strv_builder_new();
	g_auto(GStrv) pieces = g_strsplit(line, " ", 0);
	char **result;

	for (char **piece = pieces; *piece; piece++)
		if (**piece)
			g_strv_builder_add(words, *piece);
	result = g_strv_builder_end(words);
	g_strv_builder_unref(words);
	return result;
}

static void rows_agree_with_readelf(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autoptr(unwind_table) table = unwind_table_build(binary, LIMIT);
	g_autofree char *output = output_of("readelf -wN -wF", *state);
	g_auto(GStrv) titles = NULL;
	size_t compared = 0, different = 0;
	uint64_t offset, end = 0;

	assert_true(table_is_well_formed(table));
	for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
		g_auto(GStrv) cells = words_of(line);
		uint64_t address = strtoul(line, NULL, 16);

		if (strstr(line, ".."))
			end = strtoul(strstr(line, "..") + 2, NULL, 16);
		if (strstr(line, " LOC ")) {
			g_strfreev(titles);
			titles = g_steal_pointer(&cells);
		} else if (titles && cells[0] && strlen(cells[0]) == 16 && address &&
			   address < end) {
			assert_true(binary_offset_of(binary, address, &offset));

			uint64_t rule = table_rule_at(table, offset);
			struct places ours = places_of_rule(rule);
			g_autofree char *cfa =
				g_strdup_printf("%s+%ld", ours.by_x29 ? "x29" : "sp", ours.cfa);

			compared++;
			different += UNWIND_ROW_KIND(rule) != UNWIND_OFFSET ||
				     strcmp(cfa, cells[1]) != 0 ||
				     ours.x29 != place_in_column(titles, cells, "x29") ||
				     ours.x30 != place_in_column(titles, cells, "ra");
		}
	}
	print_message("%zu of %zu rows differ\n", different, compared);
	assert_in_range(compared, 10000, SIZE_MAX);
	/* Those of roots, longjmp and setcontext. */
	assert_in_range(different, 0, 10);
}

/* Compilers record a saved register a little late, and either base may describe a frame. */
static bool contradicts(uint64_t rule, uint64_t true_rule)
{
	struct places found = places_of_rule(rule), truth = places_of_rule(true_rule);

	if (UNWIND_ROW_KIND(true_rule) != UNWIND_OFFSET || UNWIND_ROW_KIND(rule) != UNWIND_OFFSET)
		return true_rule != RULE_UNSUPPORTED &&
		       UNWIND_ROW_KIND(rule) != UNWIND_ROW_KIND(true_rule);
	if (truth.x30 && found.x30 != truth.x30)
		return true;
	if (found.by_x29 != truth.by_x29)
		return !found.by_x29 ? found.cfa < truth.cfa : !truth.cfa;
	return found.cfa != truth.cfa;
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
	for (; offset < end; offset += 4) {
		uint64_t expected = table_rule_at(truth, offset),
			 rule = table_rule_at(found, offset);

		if (expected == RULE_NONE)
			continue;
		total++;
		covered += rule != RULE_NONE;
		wrong += rule != RULE_NONE && contradicts(rule, expected);
	}
	print_message("of %zu instructions, %.1f%% have a rule, and %zu a wrong one\n", total,
		      100.0 * covered / total, wrong);
	assert_in_range(covered, total * 85 / 100, total - 1);
	assert_in_range(wrong, 0, total / 1000);
}

/* objdump has a line for each: ADDRESS <NAME@plt>: */
static void stubs_have_the_names_that_objdump_gives(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autofree char *output = output_of("objdump -d -j .plt", *state);
	size_t compared = 0;

	for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoul(line, NULL, 16);
		struct symbol symbol;

		/* It gives names to the common code for thread-locals too, which is no stub. */
		if (!g_str_has_suffix(line, "@plt>:") || strstr(line, "*ABS*") ||
		    !g_strstr_len(rest, 100, "adrp\tx16"))
			continue;
		*strrchr(line, '@') = 0;
		assert_true(binary_function_at(binary, address + 12, &symbol));
		assert_string_equal(symbol.name, strchr(line, '<') + 1);
		assert_int_equal(symbol.start, address);
		assert_true(symbol.is_stub);
		compared++;
	}
	assert_in_range(compared, 10, SIZE_MAX);
}

/* $x and $d say where code and data start. They are local labels, as a function's may be. */
static void no_code_is_named_after_a_mapping_symbol(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autofree char *output = output_of("nm --special-syms", *state);
	size_t tried = 0;

	for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
		struct symbol symbol;

		if (!strstr(line, " t $"))
			continue;
		if (binary_function_at(binary, strtoul(line, NULL, 16), &symbol))
			assert_int_not_equal(symbol.name[0], '$');
		tried++;
	}
	assert_in_range(tried, 5, SIZE_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_ON(rows_agree_with_readelf, LIBRARIES "libc.so.6"),
		TEST_ON(rows_agree_with_readelf, LIBRARIES "libstdc++.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libc.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libm.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_rules, LIBRARIES "libstdc++.so.6"),
		TEST_ON(stubs_have_the_names_that_objdump_gives, LIBRARIES "libstdc++.so.6"),
		TEST_ON(stubs_have_the_names_that_objdump_gives, PROGRAMS "long_stubs"),
		TEST_ON(stubs_have_the_names_that_objdump_gives, PROGRAMS "clang_signed"),
		TEST_ON(no_code_is_named_after_a_mapping_symbol,
			"build/workloads/arm64/planted_returns"),
		TEST_ON(no_code_is_named_after_a_mapping_symbol, PROGRAMS "clang_signed"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
