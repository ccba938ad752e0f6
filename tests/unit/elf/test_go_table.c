#include "elf/go_table.h"
#include "fixture.h"

static void note_deepest(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	*(int32_t *)context = MAX(*(int32_t *)context, sp_offset);
}

static void assert_frame_size_matches_code(const struct go_table *table, const char *full_path)
{
	g_autofree char *code = shell("objdump -d --disassemble=main.main %s | "
				      "grep -m2 -E 'push +%%rbp|(sub|add) +\\$.*,%%rsp' | head -n2",
				      full_path);
	int32_t subtracted = (int32_t)strtoull(strchr(code, '$') + 1, NULL, 16), deepest = 0;
	struct go_function function;

	assert_true(go_function_at(table, address_of(full_path, "main.main"), &function));
	go_function_each_sp_offset(table, &function, note_deepest, &deepest);
	assert_int_equal(deepest, abs(subtracted) + (strstr(code, "push") ? 8 : 0));
}

/* The program prints what its own runtime makes of the same table. */
static void assert_agrees_with_runtime(const char *path)
{
	g_autofree char *full_path = g_strconcat(path, ".full", NULL);
	g_autofree char *text = shell("%s", path);
	g_auto(GStrv) lines = g_strsplit_set(text, "\n", 0);
	g_autoptr(binary) binary = open_under(-1, path);
	const struct go_table *table = binary_go_table(binary);
	uint64_t base = address_of(full_path, "main.main");
	struct go_function function;
	size_t inlined = 0;

	assert_non_null(table);
	assert_in_range(binary_bytes(binary), 1, 200000);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, "\t", 0);
		struct source_frame frames[MAX_SOURCE_FRAMES];
		size_t count = go_source_frames(table, base + strtol(fields[0], NULL, 10), frames);

		assert_true(count);
		/* The runtime shortens type arguments. */
		if (!strchr(fields[1], '['))
			assert_string_equal(frames[0].function, fields[1]);
		assert_string_equal(frames[0].file, fields[2]);
		assert_int_equal(frames[0].line, strtol(fields[3], NULL, 10));
		inlined += count > 1;
	}
	assert_true(inlined > 300);
	assert_frame_size_matches_code(table, full_path);
	assert_true(go_function_at(table, address_of(full_path, "runtime.goexit.abi0"), &function));
	assert_string_equal(function.name, "runtime.goexit");
	assert_int_equal(function.flags, GO_TOP_FRAME | GO_ASSEMBLY);
	assert_false(go_function_get(table, go_function_count(table), &function));
	assert_false(go_function_at(table, UINT64_MAX, &function));
}

static void debians_go_in_each_way_of_linking(void **state)
{
	assert_agrees_with_runtime(PROGRAMS "shapes-go");
	assert_agrees_with_runtime(PROGRAMS "shapes-go-pie");
	assert_agrees_with_runtime(PROGRAMS "shapes-go-external");
}

static void current_go(void **state)
{
	if (access(PROGRAMS "shapes-go-current", X_OK)) {
		print_message("# needs micromamba, to install a current Go\n");
		skip();
	}
	assert_agrees_with_runtime(PROGRAMS "shapes-go-current");
}

static void c_has_no_table(void **state)
{
	g_autoptr(binary) binary = open_under(-1, LIBC);

	assert_null(binary_go_table(binary));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(debians_go_in_each_way_of_linking),
		cmocka_unit_test(current_go),
		cmocka_unit_test(c_has_no_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
