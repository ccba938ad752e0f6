/* Files without section headers, and 32-bit files, against binutils. */
#include <elf.h>

#include "arch/arch.h"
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

static void the_32_bit_c_library_has_every_name_that_nm_lists(void **state)
{
	const char *library = "/usr/lib32/libc.so.6";
	g_autoptr(binary) binary = open_under(-1, library);

	assert_exported_functions(binary, library, 1000);
}

static void the_32_bit_vdso_is_the_one_that_a_32_bit_process_has(void **state)
{
	g_autoptr(binary) vdso = binary_open_vdso(4, NULL);
	struct symbol symbol;

	assert_int_equal(binary_arch(vdso)->machine, EM_386);
	assert_true(binary_function_named(vdso, "__kernel_vsyscall", &symbol));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_32_bit_c_library_has_every_name_that_nm_lists),
		cmocka_unit_test(the_32_bit_vdso_is_the_one_that_a_32_bit_process_has),
		cmocka_unit_test(without_section_headers_either_hash_table_counts_the_symbols),
		test_in_folder(a_large_library_without_section_headers_keeps_every_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
