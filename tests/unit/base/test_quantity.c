#include "base/quantity.h"
#include "base/text.h"
#include "support/test.h"
#include "sys/cpus.h"

static int64_t duration(const char *text)
{
	int64_t ns;

	return quantity_parse_duration("-d", text, &ns, NULL) ? ns : -1;
}

static int64_t size(const char *text)
{
	uint64_t bytes;

	return quantity_parse_size("--memory", text, &bytes, NULL) ? (int64_t)bytes : -1;
}

static void durations_are_read_as_typed(void **state)
{
	assert_int_equal(duration("10"), 10000000000);
	assert_int_equal(duration(".1"), 100000000);
	assert_int_equal(duration(" 250 MS "), 250000000);
	assert_int_equal(duration("1.5m"), 90000000000);
	assert_int_equal(duration("7d"), 604800000000000);
	for (const char **bad = (const char *[]){ "", "s", "0", "-1", "1,5", "1.2.3", "1e3", "nan",
						  "0x10", "5 s sec", "99999d", NULL };
	     *bad; bad++)
		assert_int_equal(duration(*bad), -1);
}

static void sizes_are_powers_of_1024(void **state)
{
	assert_int_equal(size("4096"), 4096);
	assert_int_equal(size("512k"), 524288);
	assert_int_equal(size("64MiB"), 67108864);
	assert_int_equal(size("1.5 GB"), 1610612736);
	assert_int_equal(size("0"), -1);
	assert_int_equal(size("12Q"), -1);
	assert_int_equal(size("99999999999T"), -1);
}

static void cpu_lists_are_sorted_and_merged(void **state)
{
	g_autoptr(GArray) cpus = cpus_create();

	assert_true(cpus_parse("9, 2-4,3,0,5\n", cpus));

	g_autofree char *list = cpus_describe(cpus);

	assert_string_equal(list, "0,2-5,9");
	for (const char **bad = (const char *[]){ "", "1,", "-1", "3-1", "1-2-3", "8192", NULL };
	     *bad; bad++)
		assert_false(cpus_parse(*bad, cpus));
}

static void text_keeps_letters_and_loses_controls(void **state)
{
	g_autofree char *clean = text_printable("na\xc3\xafve\x1b[2J\xff\xc2\x9b");

	assert_string_equal(clean, "na\xc3\xafve\uFFFD[2J\uFFFD\uFFFD");
	assert_string_equal(COUNT_TEXT(999), "999");
	assert_string_equal(COUNT_TEXT(UINT64_MAX), "18,446,744,073,709,551,615");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_typed),
		cmocka_unit_test(sizes_are_powers_of_1024),
		cmocka_unit_test(cpu_lists_are_sorted_and_merged),
		cmocka_unit_test(text_keeps_letters_and_loses_controls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
