/* Files without section headers, and 32-bit files, against binutils. */
#include "elf/symbols.h"
#include "fixture.h"

#define WORKLOADS "build/workloads/"

/* Each function that nm lists in the twin's dynamic table is found, with its extent. */
static void assert_exported_functions(struct binary *binary, const char *twin, guint at_least)
{
	g_autofree char *text =
		shell("nm -DS --defined-only %s | awk 'NF == 4 && $3 == \"T\"'", twin);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	assert_in_range(g_strv_length(lines), at_least, G_MAXUINT);
	for (char **line = lines, *rest; *line; line++) {
		uint64_t start = strtoull(*line, &rest, 16), size = strtoull(rest, NULL, 16);
		struct symbol symbol;

		assert_true(binary_function_at(binary, start + size - 1, &symbol));
		assert_int_equal(symbol.start, start);
		assert_int_equal(symbol.size, size);
	}
}

static void without_section_headers_either_hash_table_counts_the_symbols(void **state)
{
	const char *const paths[] = { WORKLOADS "no_sections-gnu", WORKLOADS "no_sections-sysv" };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(binary) binary = open_under(-1, paths[i]);
		g_autofree char *twin = g_strconcat(paths[i], ".full", NULL);

		run("readelf -S %s | grep -q 'no sections'", paths[i]);
		assert_frames(binary, address_of(twin, "main"), "main");
		assert_exported_functions(binary, twin, 4);
	}
}

static void a_large_library_without_section_headers_keeps_every_name(void **state)
{
	const char *library = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6";

	run("llvm-objcopy --strip-sections %s $T/f", library);

	g_autoptr(binary) binary = open_under(FOLDER, "/f");

	assert_exported_functions(binary, library, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_section_headers_either_hash_table_counts_the_symbols),
		test_in_folder(a_large_library_without_section_headers_keeps_every_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
