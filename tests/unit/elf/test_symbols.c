#include "elf/symbols.h"
#include "fixture.h"

static void the_public_alias_wins(void **state)
{
	g_autoptr(binary) program = open_under(-1, PROGRAMS "aliases-lazy");
	g_autoptr(binary) libc = open_under(-1, LIBC);
	const char *const names[] = { "malloc", "free", "read", "write", "raise", "qsort_r" };
	struct symbol symbol;

	assert_frames(program, address_of(PROGRAMS "aliases-lazy", "__GI_fill"), "fill");
	assert_non_null(binary_debug_elf(libc));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		assert_true(binary_function_named(libc, names[i], &symbol));
		assert_true(binary_function_at(libc, symbol.start + 1, &symbol));
		assert_string_equal(symbol.name, names[i]);
	}
	assert_false(binary_function_named(libc, "no_such_function", &symbol));
}

static void assembly_is_named_within_its_extent(void **state)
{
	const char *path = PROGRAMS "aliases-lazy";
	g_autoptr(binary) binary = open_under(-1, path);
	uint64_t sized = address_of(path, "with_labels");

	assert_frames(binary, sized - 1, "unsized_label");
	assert_frames(binary, address_of(path, "inner_label"), "with_labels");
	assert_frames(binary, sized + 2, "with_labels");
	assert_frames(binary, sized + 3, "");
	assert_frames(binary, 0, "");
	assert_frames(binary, UINT64_MAX, "");
}

/* GCC's frame_dummy has no size, and lies just before the program's first function. */
static void a_missing_symbol_does_not_borrow_its_neighbours_name(void **state)
{
	const char *path = PROGRAMS "nested-bfd";

	run("objcopy -g -N hot_outer -N has_time_left -N has_time_left.isra.0 %s $T/gap;"
	    "strip -o $T/stripped %s",
	    path, path);

	g_autoptr(binary) gap = open_under(FOLDER, "/gap");
	g_autoptr(binary) stripped = open_under(FOLDER, "/stripped");

	assert_frames(gap, address_of(path, "main"), "main");
	assert_frames(gap, hot_address(path), "");
	assert_frames(stripped, hot_address(path), "");
}

static void stubs_have_the_names_that_objdump_gives(void **state)
{
	const char *const paths[] = { PROGRAMS "aliases-lazy", PROGRAMS "aliases-now",
				      PROGRAMS "aliases-ibt", PROGRAMS "aliases-lld", LIBC };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(binary) binary = open_under(-1, paths[i]);
		g_autofree char *text = shell("objdump -d -j .plt -j .plt.sec -j .plt.got %s | "
					      "sed -nE 's/^(\\w+) <(\\w+@plt)>:/\\1 \\2/p'",
					      paths[i]);
		g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

		assert_true(g_strv_length(lines) >= 3);
		for (char **line = lines, *name; *line; line++) {
			uint64_t address = strtoull(*line, &name, 16);

			assert_frames(binary, address, name + 1);
			assert_frames(binary, address + 7, name + 1);
		}
	}
}

/* A static program calls strlen through a stub that has no symbol, only a resolver. */
static void a_static_programs_stub_is_named_after_its_resolver(void **state)
{
	g_autoptr(binary) binary = open_under(-1, PROGRAMS "aliases-static");
	g_autofree char *stub = shell("objdump -d --disassemble=main " PROGRAMS "aliases-static | "
				      "awk '/call.*<(\\*ABS|.plt|_init)/ { print $(NF-1); exit }'");

	assert_frames(binary, strtoull(stub, NULL, 16), "strlen@plt");
}

static void variables_are_found(void **state)
{
	const char *path = PROGRAMS "nested-lld";
	g_autoptr(binary) binary = open_under(-1, path);
	uint64_t array = address_of(path, "zeroed_array");
	struct symbol symbol;

	assert_true(binary_object_at(binary, array + 512 * 1024 - 1, &symbol));
	assert_string_equal(symbol.name, "zeroed_array");
	assert_int_equal(symbol.start, array);
	assert_false(binary_function_at(binary, array, &symbol));
	assert_false(binary_object_at(binary, address_of(path, "main"), &symbol));
	assert_true(binary_thread_local_at(binary, 31, &symbol));
	assert_string_equal(symbol.name, "per_thread");
	assert_false(binary_thread_local_at(binary, 32, &symbol));
}

static void the_vdso_has_public_names(void **state)
{
	g_autoptr(binary) vdso = binary_open_vdso(sizeof(long), NULL);
	struct symbol symbol;

	assert_true(binary_function_named(vdso, "__vdso_clock_gettime", &symbol));
	assert_frames(vdso, symbol.start, "clock_gettime");
}

static void other_files_are_refused_with_the_cause(void **state)
{
	const char *const cases[][2] = {
		{ ": >f", "not an ELF file" },
		{ "truncate -s 40 f", "not an ELF file" },
		{ "printf '\\1' | dd of=f bs=1 seek=4 conv=notrunc status=none", "not an x86-64" },
		{ "printf '\\0\\0' | dd of=f bs=1 seek=60 conv=notrunc status=none", "sections" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		run("cp " PROGRAMS "nested-bfd $T/f; cd $T; %s", cases[i][0]);
		assert_null(binary_open(safe_open(FOLDER, "f"), "/f", FOLDER, &error));
		assert_non_null(strstr(error->message, cases[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_public_alias_wins),
		cmocka_unit_test(assembly_is_named_within_its_extent),
		test_in_folder(a_missing_symbol_does_not_borrow_its_neighbours_name),
		cmocka_unit_test(stubs_have_the_names_that_objdump_gives),
		cmocka_unit_test(a_static_programs_stub_is_named_after_its_resolver),
		cmocka_unit_test(variables_are_found),
		cmocka_unit_test(the_vdso_has_public_names),
		test_in_folder(other_files_are_refused_with_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
