/* Profiles drawn at random from programs whose true shares are known. */
#include "support/comparisons.h"
#include "support/text_checks.h"

#define FUNCTIONS 30

/* Function n takes 1/(n+1) units of time; the slowed one takes `factor` times that. */
static struct profile *draw(GRand *random, int samples, int slowed, double factor)
{
	struct profile *profile = profile_create(PROFILE_STACKS);
	uint64_t counts[FUNCTIONS] = {};
	double ends[FUNCTIONS];

	for (int i = 0; i < FUNCTIONS; i++)
		ends[i] = (i ? ends[i - 1] : 0) + (i == slowed ? factor : 1) / (i + 1);
	while (samples-- > 0) {
		double at = g_rand_double(random) * ends[FUNCTIONS - 1];
		int function = 0;

		while (ends[function] < at)
			function++;
		counts[function]++;
	}
	for (int i = 0; i < FUNCTIONS; i++) {
		g_autofree char *frames = g_strdup_printf("main;group%d;f%d", i / 4, i);

		profile_add(profile, &(struct sample_key){ .stack = test_stack(profile, frames) },
			    &(struct sample_values){ counts[i], counts[i] });
	}
	return profile;
}

/* Such as "+f -g", in order. Frees the profiles. */
static char *verdicts(struct profile *before, struct profile *after, const char *keys)
{
	struct view view = test_view(keys);
	g_autoptr(runs) runs = test_pair(before, after);
	g_autoptr(comparison) comparison =
		comparison_make(runs, &(struct comparison_options){ view.by }, NULL);
	const struct change_group *group = comparison_main(comparison)->groups->pdata[0];
	const GPtrArray *changes = group->changes;
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < changes->len; i++) {
		const struct change *change = g_ptr_array_index(changes, i);

		if (change->verdict)
			g_string_append_printf(
				text, " %c%s", change->verdict == VERDICT_GREW ? '+' : '-',
				*change->cells ? *change->cells : level_names[change->level]);
	}
	return g_strchug(g_string_free(text, false));
}

static void assert_verdicts(const char *before, const char *after, const char *keys,
			    const char *expected)
{
	g_autofree char *found = verdicts(test_read_text(before), test_read_text(after), keys);

	assert_string_equal(found, expected);
}

static void noise_is_no_change(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int alarms = 0;

	for (int run = 0; run < 500; run++) {
		struct profile *before = draw(random, 20 << run % 9, 0, 1);
		g_autofree char *found = verdicts(before, draw(random, 20 << run % 7, 0, 1), "");

		alarms += *found != 0;
	}
	assert_in_range(alarms, 0, 1);
}

static void a_function_20_percent_slower_comes_first(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int run = 0; run < 30; run++) {
		struct profile *before = draw(random, 60000, 0, 1);
		g_autofree char *found = verdicts(before, draw(random, 60000, run % 3, 1.2), "");
		g_autofree char *expected = g_strdup_printf("+f%d", run % 3);

		assert_string_equal(found, expected);
	}
}

static void the_cause_is_named_and_not_its_echoes(void **state)
{
	/* In a run of fixed length, the other function shrinks by as much. */
	assert_verdicts("x;a 7500\nx;b 2500\n", "x;a 7826\nx;b 2174\n", "", "+a");
	assert_verdicts("x;a 7500\nx;b 2500\n", "x;a 3750\nx;b 2500\n", "", "-a");
	assert_verdicts("x;w;a;spin 9000\nx;b;spin 9000\nx;c;spin 9000\n",
			"x;w;a;spin 10800\nx;b;spin 9000\nx;c;spin 9000\n", "", "+a");
	assert_verdicts("x;a;spin 900\nx;b;spin 900\nx;c 2000\nx;d 2000\n",
			"x;a;spin 1800\nx;b;spin 1800\nx;c 2000\nx;d 2000\n", "", "+spin");
	assert_verdicts("x;a 900\nx;b 900\nx;c 900\n", "x;a 900\nx;b 900\nx;d 900\n", "", "+d -c");
}

static void scale_names_and_trifles_are_no_change(void **state)
{
	assert_verdicts("old;a 300\nold;b 100\n", "new;a 30000\nnew;b 10000\n", "", "");
	assert_verdicts("x;a 5000000\nx;b 5000000\n", "x;a 5100000\nx;b 5000000\n", "", "");
	assert_verdicts("x;a 15000\nx;irq 5\n", "x;a 15000\nx;irq 60\n", "", "");
	assert_verdicts("x;a 300\ny;a 300\n", "x;a 600\ny;a 300\n", "process", "+x");
}

static void levels_are_named_by_the_miss(void **state)
{
	const char *slow = "x;f;[L1] 800\nx;f;[DRAM] 200\n",
		   *fast = "x;f;[L1] 950\nx;f;[DRAM] 50\n";

	assert_verdicts(fast, slow, "", "+DRAM");
	assert_verdicts(slow, fast, "", "-DRAM");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(noise_is_no_change),
		cmocka_unit_test(a_function_20_percent_slower_comes_first),
		cmocka_unit_test(the_cause_is_named_and_not_its_echoes),
		cmocka_unit_test(scale_names_and_trifles_are_no_change),
		cmocka_unit_test(levels_are_named_by_the_miss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
