#include "base/quantity.h"
#include "elf/debug_info.h"
#include "elf/symbols.h"
#include "fixture.h"

#define NESTED PROGRAMS "nested-bfd"
#define SOURCE "tests/workloads/names/nested.c"

static unsigned long line_with(const char *text)
{
	g_autofree char *match = shell("grep -n '%s' " SOURCE, text);

	return strtoul(match, NULL, 10);
}

static void every_way_of_building_gives_the_same_frames(void **state)
{
	const char *const builds[] = { "nested-bfd",	   "nested-bfd-fixed", "nested-lld",
				       "nested-lld-fixed", "nested-static",    "nested-clang",
				       "nested-dwarf4",	   "nested-lto",       "nested-zlib",
				       "nested-zlib-gnu",  "nested-zstd",      "dwz/nested-bfd" };

	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		g_autofree char *path = g_strconcat(PROGRAMS, builds[i], NULL);
		g_autoptr(binary) binary = open_under(-1, path);
		struct source_frame frames[MAX_SOURCE_FRAMES];
		uint64_t address = hot_address(path);

		assert_frames(binary, address, HOT_FRAMES);
		assert_int_equal(binary_source_frames(binary, address, frames), 3);
		assert_int_equal(frames[0].line, line_with("the hot line") - 1);
		assert_int_equal(frames[1].line, line_with("the inner call"));
		assert_int_equal(frames[2].line, line_with("the middle call"));
		assert_true(frames[0].file[0] == '/' && g_str_has_suffix(frames[0].file, SOURCE));
		assert_non_null(binary_dwarf(binary));
	}
}

/* " FILE:LINE" for each frame, as the command in assert_agrees_with_llvm prints them. */
static char *places_at(struct name_cache *cache, uint64_t address)
{
	const struct code_name *name = name_cache_get(cache, address);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < name->line_count && name->lines[i].file; i++)
		g_string_append_printf(text, " %s:%u", basename(name->lines[i].file),
				       name->lines[i].line);
	return g_string_free(text, false);
}

static void assert_agrees_with_llvm(const char *path, size_t limit_bytes)
{
	g_autoptr(binary) binary = open_under(-1, path);
	g_autofree char *text = shell(
		"read -r size start < <(objdump -h %s | awk '$2 == \".text\" { print $3, $4 }');"
		"seq $((16#$start)) $((16#$size / 700)) $((16#$start + 16#$size)) |"
		"llvm-symbolizer --output-style=JSON --obj=%s | jq -r 'select(.Symbol[0].Line > 0) "
		"|"
		".Address + ([.Symbol[] | \" \\(.FileName | split(\"/\")[-1]):\\(.Line)\"] | add)'",
		path, path);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	struct name_cache *cache = name_cache_create(binary, limit_bytes);
	size_t agreed = 0, inlined = 0;

	for (char **line = lines, *expected; *line; line++) {
		g_autofree char *places = places_at(cache, strtoull(*line, &expected, 16));

		/* Padding between functions has a line, but no name. */
		if (!*places)
			continue;
		assert_string_equal(places, expected);
		assert_true(binary_bytes(binary) < limit_bytes + MIB);
		agreed++;
		inlined += strchr(places + 1, ' ') != NULL;
	}
	assert_true(agreed > 400 && agreed > 0.95 * g_strv_length(lines) && inlined > 100);
	assert_false(name_cache_lacked_memory(cache));
	name_cache_destroy(cache);
}

/* All of its DWARF would take twice the limit. */
static void libc_agrees_with_llvm_within_a_limit(void **state)
{
	assert_agrees_with_llvm(LIBC, 14 * MIB);
}

static void rust_agrees_with_llvm(void **state)
{
	assert_agrees_with_llvm(PROGRAMS "shapes-rust", 64 * MIB);
}

static void only_the_units_in_need_are_read(void **state)
{
	g_autoptr(binary) libc = open_under(-1, LIBC);
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct symbol symbol;

	assert_true(binary_function_named(libc, "__libc_start_main", &symbol));
	assert_true(binary_source_frames(libc, symbol.start, frames));
	assert_in_range(binary_bytes(libc), 1, 3 * MIB);
	assert_non_null(binary_dwarf(libc));
	assert_in_range(binary_bytes(libc), 6 * MIB, 32 * MIB);
	binary_trim(libc);
	assert_in_range(binary_bytes(libc), 1, 100 * KIB);
}

static void symbols_remain_when_dwarf_does_not_fit(void **state)
{
	g_autoptr(binary) libc = open_under(-1, LIBC);
	struct symbol symbol;

	assert_true(binary_function_named(libc, "malloc", &symbol));

	struct name_cache *cache = name_cache_create(libc, 600 * KIB);
	const struct code_name *name = name_cache_get(cache, symbol.start);

	assert_string_equal(name->lines[0].function, "malloc");
	assert_null(name->lines[0].file);
	assert_true(name_cache_lacked_memory(cache));
	name_cache_destroy(cache);
	assert_null(binary_dwarf(libc));
	assert_true(binary_hit_limit(libc));
}

/* $T is the root. /bin/app is stripped, and `place` puts app.debug somewhere. */
static void assert_split(int root_fd, const char *program, const char *place, const char *expected)
{
	run("P=$PWD/" PROGRAMS "; cd $T; rm -rf ./*; mkdir bin;"
	    "objcopy --only-keep-debug $P/%s app.debug;"
	    "objcopy -S --add-gnu-debuglink=app.debug $P/%s bin/app;"
	    "id=$(readelf -n bin/app | awk '/Build ID/ { print $3 }');"
	    "by_id=usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug; %s",
	    program, program, place);

	g_autofree char *path = g_strconcat(PROGRAMS, program, NULL);
	g_autoptr(binary) binary = open_under(root_fd, "/bin/app");

	assert_frames(binary, hot_address(path), expected);
}

static void debug_files_are_found(void **state)
{
	assert_split(FOLDER, "nested-bfd", "install -D app.debug $by_id", HOT_FRAMES);
	assert_split(FOLDER, "nested-bfd", "mv app.debug bin", HOT_FRAMES);
	assert_split(FOLDER, "nested-zlib", "install -Dt bin/.debug app.debug", HOT_FRAMES);
	assert_split(FOLDER, "nested-no-id", "install -Dt usr/lib/debug/bin app.debug", HOT_FRAMES);
}

static void debug_files_of_other_builds_are_ignored(void **state)
{
	assert_split(FOLDER, "nested-bfd", "true", "");
	assert_split(FOLDER, "nested-bfd", "install -D $P/nested-decoy $by_id", "");
	assert_split(FOLDER, "nested-bfd", "cp $P/nested-decoy bin/app.debug", "");
	assert_split(FOLDER, "nested-no-id", "echo >>app.debug; mv app.debug bin", "");
}

static void hostile_debug_files_are_ignored(void **state)
{
	assert_split(FOLDER, "nested-bfd", "mkfifo bin/app.debug", "");
	assert_split(FOLDER, "nested-bfd", "ln -s $T/app.debug bin", "");
	assert_split(FOLDER, "nested-bfd", "head -c 2000 app.debug >bin/app.debug", "");
	assert_split(FOLDER, "nested-no-id", "truncate -s 1T app.debug; mv app.debug bin", "");
}

static void mini_debug_info_gives_functions(void **state)
{
	g_autoptr(binary) binary = open_under(-1, PROGRAMS "nested-mini");

	assert_frames(binary, hot_address(NESTED), "hot_outer");
}

/* The inlined functions' names are in the file that dwz split off. */
static void a_bad_alt_file_costs_only_its_names(void **state)
{
	const char *const plants[] = { "mkfifo", "ln -s $D/common.debug", "cp $D/nested-static",
				       "head -c 900 $D/common.debug >" };

	for (size_t i = 0; i < G_N_ELEMENTS(plants); i++) {
		run("D=$PWD/" PROGRAMS "dwz; cd $T; rm -f ./*; cp $D/nested-bfd .; %s common.debug",
		    plants[i]);

		g_autoptr(binary) binary = open_under(FOLDER, "/nested-bfd");

		assert_frames(binary, hot_address(NESTED), "hot_outer");
		assert_null(dwarf_getalt(binary_dwarf(binary)));
	}
}

static void sections_are_decompressed_within_a_limit(void **state)
{
	g_autoptr(binary) plain = open_under(-1, NESTED);
	g_autoptr(binary) packed = open_under(-1, PROGRAMS "nested-zstd");
	g_autoptr(GBytes) expected = binary_section(plain, ".debug_info", MIB, NULL);
	size_t size = g_bytes_get_size(expected);
	g_autoptr(GBytes) actual = binary_section(packed, ".debug_info", size, NULL);

	assert_true(g_bytes_equal(actual, expected));
	assert_null(binary_section(packed, ".debug_info", size - 1, NULL));
	assert_null(binary_section(packed, ".bss", MIB, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_of_building_gives_the_same_frames),
		cmocka_unit_test(libc_agrees_with_llvm_within_a_limit),
		cmocka_unit_test(rust_agrees_with_llvm),
		cmocka_unit_test(only_the_units_in_need_are_read),
		cmocka_unit_test(symbols_remain_when_dwarf_does_not_fit),
		test_in_folder(debug_files_are_found),
		test_in_folder(debug_files_of_other_builds_are_ignored),
		test_in_folder(hostile_debug_files_are_ignored),
		cmocka_unit_test(mini_debug_info_gives_functions),
		test_in_folder(a_bad_alt_file_costs_only_its_names),
		cmocka_unit_test(sections_are_decompressed_within_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
