#include "symbol/kallsyms.h"
#include "unit/elf/fixture.h"

static struct kallsyms *create_from(const char *text)
{
	g_autofree char *path = g_build_filename(g_getenv("T"), "kallsyms", NULL);

	assert_true(g_file_set_contents(path, text, -1, NULL));
	return kallsyms_create(path);
}

static const char *function_at(struct kallsyms *kallsyms, uint64_t address)
{
	struct kernel_symbol symbol;

	return kallsyms_function_at(kallsyms, address, &symbol) ? symbol.name : "";
}

static void a_saved_list_names_code_and_data(void **state)
{
	g_autoptr(kallsyms) kallsyms = create_from("\xef\xbb\xbf"
						   "ffffffff81000000 T memset\r\n"
						   "ffffffff81000000 T __memset\n\n"
						   "0000000000001000 A cpu_number\n"
						   "ffffffff81000100 t helper\n"
						   "ffffffff81000200 T _etext\n"
						   "ffffffff82000000 D jiffies\n"
						   "ffffffff82000008 B _end\n"
						   "ffffffffc0900000 t later\t[second]\n"
						   "ffffffffc0100000 t ext4_read\t[ext4]\n");
	struct kernel_symbol symbol;

	assert_string_equal(function_at(kallsyms, 0xffffffff810000ff), "memset");
	assert_string_equal(function_at(kallsyms, 0xffffffff81000100), "helper");
	assert_string_equal(function_at(kallsyms, 0xffffffff81000200), "");
	assert_string_equal(function_at(kallsyms, 0xffffffff82000000), "");
	assert_string_equal(function_at(kallsyms, 0xffffffffc0500000), "");
	assert_string_equal(function_at(kallsyms, 0x1000), "");
	assert_true(kallsyms_function_at(kallsyms, 0xffffffffc0100010, &symbol));
	assert_string_equal(symbol.module, "ext4");
	assert_true(kallsyms_object_at(kallsyms, 0xffffffff82000007, &symbol));
	assert_string_equal(symbol.name, "jiffies");
	assert_null(symbol.module);
	assert_false(kallsyms_object_at(kallsyms, 0xffffffff82000008, &symbol));
	assert_false(kallsyms_is_hidden(kallsyms));
}

static void hidden_addresses_name_nothing(void **state)
{
	g_autoptr(kallsyms) kallsyms = create_from("0000000000000000 T memset\n");

	assert_string_equal(function_at(kallsyms, 0xffffffff81000000), "");
	assert_true(kallsyms_is_hidden(kallsyms));
}

static void the_running_kernel_agrees_with_its_list(void **state)
{
	if (geteuid())
		skip();

	g_autoptr(kallsyms) kallsyms = kallsyms_create("/proc/kallsyms");
	g_autofree char *text =
		shell("awk '$1 != last && $2 ~ /[tT]/ && !$4 && NR %% 97 == 0;"
		      "$3 == \"_etext\" { exit } { last = $1 \"\" }' /proc/kallsyms");
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	assert_true(g_strv_length(lines) > 100);
	for (char **line = lines, *rest; *line; line++) {
		uint64_t address = strtoull(*line, &rest, 16);

		if (!g_str_has_suffix(rest, " _etext"))
			assert_string_equal(function_at(kallsyms, address), rest + strlen(" T "));
	}
	assert_string_equal(function_at(kallsyms, 0xffff888000001000), "");
	assert_in_range(kallsyms_bytes(kallsyms), 0, 4096);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(a_saved_list_names_code_and_data),
		test_in_folder(hidden_addresses_name_nothing),
		cmocka_unit_test(the_running_kernel_agrees_with_its_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
