/* The text of `perf script`, as other versions print it and as people pass it on. */
#include "support/text_checks.h"

#define TWO_SAMPLES                                                                                \
	"Web Content  41/42  [003] 10.000001:     250000 cpu-clock:u: \n"                          \
	"\tffffffff81000010 sys_read+0x10 ([kernel.kallsyms])\n"                                   \
	"\t            1130 Cart::add(Item const&)+0x1f (/opt/a (old)/shop)\n"                     \
	"\t            2040 [unknown] (/lib/libc.so.6)\n"                                          \
	"\n"                                                                                       \
	"dd  43/43  [000] 12.500001:     750000 cpu-clock:u: \n"                                   \
	"\t    7f0000001000 LazyCompile:*f a.js:1+0x4 (/tmp/perf-43.map)\n"                        \
	"\t             abc add+0x1 (/bin/dd)\n"                                                   \
	"\n"
#define TWO_STACKS                                                                                 \
	"Web Content;[libc.so.6];Cart::add(Item const&);sys_read_[k] 1\n"                          \
	"dd;add;LazyCompile:*f a.js:1_[j] 1\n"

static void assert_folds_to(const char *text, const char *expected)
{
	g_autoptr(profile) profile = test_read_text(text);

	assert_renders(folded_write, profile, "", expected);
	assert_in_range(profile->events->len, 0, 1);
}

static void each_field_is_kept(void **state)
{
	g_autoptr(profile) profile = test_read_text(TWO_SAMPLES);
	const struct sample *first = profile_sample(profile, 0);

	assert_renders(folded_write, profile, "", TWO_STACKS);
	assert_int_equal(first->key.task->pid, 41);
	assert_int_equal(first->key.task->tid, 42);
	assert_int_equal(first->values.weight, 250000);
	assert_string_equal(first->key.stack->caller->location->module->path, "/opt/a (old)/shop");
	assert_string_equal(profile_event(profile, 0)->name, "cpu-clock:u");
	assert_int_equal(g_array_index(profile->windows, struct window, 0).duration_ns, 2500000000);
}

static void saving_or_pasting_changes_nothing(void **state)
{
	static const char *const changes[][2] = {
		{ "\n", "\r\n" },
		{ "\n", "\r" },
		{ "\n", " \t\n" },
		{ "\n", "\n\n" },
		{ "\n\n", "\n" },
		{ "\t", "        " },
		{ "\t *", "" },
		{ "[ \t]+", " " },
		{ "(?m)^", "    " },
		{ "\n+\\z", "" },
		{ "\\A", "\xef\xbb\xbf" },
		{ "\\A", "Here is the profile:\n\n" },
		{ "\\A", "$ perf script\nFailed to open /x, continuing without symbols\n" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
		g_autoptr(GRegex) regex = g_regex_new(changes[i][0], G_REGEX_RAW, 0, NULL);
		g_autofree char *text =
			g_regex_replace_literal(regex, TWO_SAMPLES, -1, 0, changes[i][1], 0, NULL);

		assert_folds_to(text, TWO_STACKS);
	}
}

static void other_shapes_of_a_sample(void **state)
{
	static const char *const cases[][2] = {
		/* Before Linux 4.1 there is no time by default. */
		{ "java 19983 cycles:\nffffffff8103d0ca f ([kernel.kallsyms])\n",
		  "java;f_[k] 1\n" },
		{ "app 7 [001] 1.5: sched:sched_switch: prev_comm=app prev_pid=7 ==> next_pid=0\n"
		  "\tffffffff81000010 schedule+0x1 (/lib/modules/6.1/build/vmlinux)\n",
		  "app;schedule_[k] 1\n" },
		/* -F +brstack, and -F +uregs. */
		{ "app 7 1.5: 9 rc4:            401130 f(int) (/a (b)) 0x1(/a)/0x2(/a)/P/-/-/0/\n",
		  "app;f(int) 1\n" },
		{ "app 7 1.5: 9 rc4:            401130 f (/a) ABI:2    AX:0x1\n", "app;f 1\n" },
		{ "pool 3 thread 1 77 1.5: 9 cycles:\n\t10 f (/a)\n", "pool 3 thread 1;f 1\n" },
		{ ":-1 -1 [002] 1.5: 9 cycles:\n\t10 f (/a)\n", ":-1;f 1\n" },
		{ "app 7 1.5: 9 cycles:\n\napp 7 1.6: 9 cycles:\n\t10 f (/a)\n",
		  "app 1\napp;f 1\n" },
		{ "app 7 1.5: 9 cycles:\n\t10 in+0x1 (inlined)\n\t10 out+0x1 (/a)\n",
		  "app;out;in_[i] 1\n" },
		{ "app 7 1.5: 9 cycles:\n\tc1000000 f ([kernel.kallsyms])\n\t10 g (/a (deleted))\n",
		  "app;g;f_[k] 1\n" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_folds_to(cases[i][0], cases[i][1]);
}

static void lost_records_are_counted(void **state)
{
	g_autoptr(profile) profile =
		test_read_text(TWO_SAMPLES "dd  43/43  [000] 12.6: PERF_RECORD_LOST lost 40\n");

	assert_int_equal(profile->accounting.taken, 42);
	assert_int_equal(tally_get(profile->accounting.lost, "perf-buffer-full"), 40);
}

static void folded_text_that_looks_alike_stays_folded(void **state)
{
	assert_folds_to("app 7 1.5: cycles:;f 3\n", "app 7 1.5: cycles:;f 3\n");
	assert_folds_to("\tbeef;f (x) 3\n", "beef;f (x) 3\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_field_is_kept),
		cmocka_unit_test(saving_or_pasting_changes_nothing),
		cmocka_unit_test(other_shapes_of_a_sample),
		cmocka_unit_test(lost_records_are_counted),
		cmocka_unit_test(folded_text_that_looks_alike_stays_folded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
