/* Tables and names of Debian's POWER libraries, against what binutils reads in them. */
#include <fcntl.h>

#include "arch/ppc64le/registers.h"
#include "base/quantity.h"
#include "elf/symbols.h"
#include "support/test.h"
#include "support/unwind_tables.h"
#include "unwind/rows.h"

#define LIBRARIES "/usr/powerpc64le-linux-gnu/lib/"
#define PROGRAMS "build/workloads/power/stack_shapes-"
#define TOOL(name) "powerpc64le-linux-gnu-" name
#define LIMIT (64 * MIB)

static struct binary *open_binary(const char *path)
{
	struct binary *binary = binary_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

	assert_non_null(binary);
	return binary;
}

static GStrv lines_of(const char *tool, const char *path)
{
	g_autofree char *command = g_strjoin(" ", tool, path, NULL), *output = NULL;
	int status;

	assert_true(g_spawn_command_line_sync(command, &output, NULL, &status, NULL));
	assert_int_equal(status, 0);
	return g_strsplit_set(output, "\n", -1);
}

/* A row as readelf prints it, such as "r1+64" and "c+16". In these files addresses are offsets. */
struct printed_row {
	uint64_t start, end;
	char cfa[16], return_address[16];
	bool has_epilogue; /* its function has a frame that some row takes down again */
};

/* `column` is that of the return address, or 0. A register's name follows its number. */
static struct printed_row parse_row(char *line, int column)
{
	struct printed_row row = { strtoul(line, NULL, 16), .return_address = "u" };
	int at = 0;

	for (char *word, *rest = line; (word = strtok_r(rest, " ", &rest)); at += *word != '(') {
		if (at == 1)
			g_strlcpy(row.cfa, word, sizeof(row.cfa));
		else if (column && at == column && *word != '(')
			g_strlcpy(row.return_address, word, sizeof(row.return_address));
	}
	return row;
}

static bool has_frame(const struct printed_row *row)
{
	return strcmp(row->cfa, "r1+0") != 0;
}

static GArray *printed_rows(const char *path)
{
	g_auto(GStrv) lines =
		lines_of(TOOL("readelf") " --debug-dump=frames-interp,no-follow-links", path);
	GArray *rows = g_array_new(false, false, sizeof(struct printed_row));
	uint64_t end = 0;
	guint first = 0;
	int column = 0;

	for (char **line = lines; *line; line++) {
		struct printed_row *all = (struct printed_row *)rows->data;

		if (strstr(*line, " FDE ") || strstr(*line, " CIE") || strstr(*line, " ZERO")) {
			end = strstr(*line, "..") ? strtoul(strstr(*line, "..") + 2, NULL, 16) : 0;
			first = rows->len;
		} else if (strstr(*line, " LOC ")) {
			column = 0;
			for (char *at = *line; strstr(at, " ra "); at++)
				column += at[0] == ' ' && at[1] != ' ';
			column -= column > 0;
		} else if (end && **line == '0') {
			struct printed_row row = parse_row(*line, column);

			row.end = end;
			if (rows->len > first) {
				struct printed_row *last = &all[rows->len - 1];

				last->end = row.start;
				row.has_epilogue =
					last->has_epilogue || (has_frame(last) && !has_frame(&row));
			}
			for (guint i = first; row.has_epilogue && i < rows->len; i++)
				all[i].has_epilogue = true;
			g_array_append_val(rows, row);
		}
	}
	return rows;
}

/* What a rule of ours says, in readelf's words. The back chain stands for a frame of any size. */
static bool says_the_same(uint64_t rule, const struct printed_row *row)
{
	int64_t offset = UNWIND_ROW_OFFSET(rule), slot = UNWIND_ROW_SECOND_SLOT(rule);
	char cfa[16], place[16] = "u";

	if (rule == RULE_FRAME_POINTER)
		return has_frame(row) && !strcmp(row->return_address, "c+16");
	if (UNWIND_ROW_KIND(rule) == UNWIND_DEREF)
		return has_frame(row) && !strcmp(row->return_address, "u") && !slot && !offset;
	g_snprintf(cfa, sizeof(cfa), "r%d+%ld", (int)UNWIND_ROW_BASE(rule), offset);
	if (UNWIND_ROW_KIND(rule) == UNWIND_IN_REGISTER) {
		g_snprintf(cfa, sizeof(cfa), "r1+%ld", offset);
		g_snprintf(place, sizeof(place), "r%d", (int)UNWIND_ROW_BASE(rule));
	} else if (UNWIND_ROW_KIND(rule) != UNWIND_OFFSET) {
		return false;
	} else if (slot) {
		g_snprintf(place, sizeof(place), "c%+ld",
			   slot < UNWIND_SLOT_BY_BASE ? -8 * slot
						      : 8 * (slot - UNWIND_SLOT_BY_BASE) - offset);
	}
	return !strcmp(cfa, row->cfa) && !strcmp(place, row->return_address);
}

/* Other functions are followed, as their rows may be LLVM's. */
static void rows_agree_with_readelf(void **state)
{
	g_autoptr(binary) binary = open_binary(*state);
	g_autoptr(unwind_table) table = unwind_table_build(binary, LIMIT);
	g_autoptr(GArray) rows = printed_rows(*state);
	size_t compared = 0, unsupported = 0;

	assert_true(table_is_well_formed(table));
	for (guint i = 0; i < rows->len; i++) {
		const struct printed_row *row = &g_array_index(rows, struct printed_row, i);
		uint64_t rule = table_rule_at(table, row->start);

		if (!row->has_epilogue || row->start == row->end)
			continue;
		compared++;
		assert_int_equal(table_rule_at(table, row->end - 1), rule);
		if (rule == RULE_UNSUPPORTED)
			unsupported++;
		else if (!says_the_same(rule, row))
			fail_msg("at %#lx, %#lx is not %s %s", row->start, rule, row->cfa,
				 row->return_address);
	}
	print_message("%zu rows, %zu unsupported\n", compared, unsupported);
	assert_in_range(compared, 1000, SIZE_MAX);
	assert_in_range(unsupported, 0, compared / 500);
}

/* Where no code runs, a row means nothing. */
static bool is_padding(struct binary *binary, uint64_t offset)
{
	uint32_t word = 0;

	binary_read(binary, offset, &word, sizeof(word));
	return word >> 16 == 0 || word == 0x60000000 || word == 0x60420000;
}

/*
 * The return address is often in several places at once, so test_power_programs.c checks that. Here
 * the code must tell where there is a frame.
 */
static void following_the_code_finds_the_compilers_frames(void **state)
{
	g_autoptr(binary) original = open_binary(*state);
	g_autoptr(binary) bare = binary_without_cfi(*state, original);
	g_autoptr(unwind_table) table = unwind_table_build(bare, LIMIT);
	g_autoptr(GArray) rows = printed_rows(*state);
	size_t total = 0, covered = 0, wrong = 0;

	for (guint i = 0; i < rows->len; i++) {
		const struct printed_row *row = &g_array_index(rows, struct printed_row, i);

		for (uint64_t at = row->start; row->has_epilogue && at < row->end; at += 4) {
			uint64_t rule = table_rule_at(table, at);
			bool is_framed =
				rule == RULE_FRAME_POINTER || UNWIND_ROW_KIND(rule) == UNWIND_DEREF;

			if (is_padding(original, at))
				continue;
			total++;
			covered += rule != RULE_NONE;
			wrong += rule != RULE_NONE && is_framed != has_frame(row);
		}
	}
	print_message("of %zu instructions, %zu have a rule, and %zu a wrong one\n", total, covered,
		      wrong);
	assert_in_range(total, 10000, SIZE_MAX);
	assert_in_range(covered, total * 98 / 100, total);
	assert_in_range(wrong, 0, total / 10000);
}

/* The linker labels each call stub, and objdump each lazy one. We read neither label. */
static void stubs_have_the_names_of_their_targets(void **state)
{
	g_auto(GStrv) lines = lines_of(TOOL("objdump") " -d", *state);
	g_autoptr(GRegex) label =
		g_regex_new("^(\\w+) <(?|\\w+[.]plt_call[.](\\w+)|(\\w+)@plt)", 0, 0, NULL);
	g_autoptr(binary) binary = open_binary(*state);
	size_t stubs = 0;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) parts = g_regex_split(label, *line, 0);
		struct symbol symbol, last;

		if (g_strv_length(parts) < 3)
			continue;
		assert_true(binary_function_at(binary, strtoul(parts[1], NULL, 16), &symbol));
		assert_true(symbol.is_stub);
		assert_string_equal(symbol.name, parts[2]);
		assert_int_equal(symbol.start, strtoul(parts[1], NULL, 16));
		assert_true(binary_function_at(binary, symbol.start + symbol.size - 1, &last));
		assert_int_equal(last.start, symbol.start);
		stubs++;
	}
	assert_in_range(stubs, 30, SIZE_MAX);
}

static void local_entry_points_are_those_of_readelf(void **state)
{
	g_auto(GStrv) lines = lines_of(TOOL("readelf") " -W --dyn-syms", *state);
	g_autoptr(binary) binary = open_binary(*state);
	size_t counts[2] = { 0 };

	for (char **line = lines; *line; line++) {
		const char *local = strstr(*line, "<localentry>: ");
		struct symbol symbol;

		if (!strstr(*line, " FUNC ") || strstr(*line, " UND "))
			continue;
		assert_true(binary_function_at(binary, strtoul(strchr(*line, ':') + 1, NULL, 16),
					       &symbol));
		assert_int_equal(symbol.local_entry_bytes,
				 local ? strtoul(strchr(local, ' '), NULL, 10) : 0);
		counts[local != NULL]++;
	}
	assert_in_range(counts[0], 100, SIZE_MAX);
	assert_in_range(counts[1], 100, SIZE_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_ON(rows_agree_with_readelf, LIBRARIES "libc.so.6"),
		TEST_ON(rows_agree_with_readelf, LIBRARIES "ld64.so.2"),
		TEST_ON(rows_agree_with_readelf, LIBRARIES "libstdc++.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_frames, LIBRARIES "libc.so.6"),
		TEST_ON(following_the_code_finds_the_compilers_frames, LIBRARIES "libstdc++.so.6"),
		TEST_ON(stubs_have_the_names_of_their_targets, PROGRAMS "plain"),
		TEST_ON(stubs_have_the_names_of_their_targets, PROGRAMS "power10"),
		TEST_ON(local_entry_points_are_those_of_readelf, LIBRARIES "libc.so.6"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
