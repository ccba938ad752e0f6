#include "analysis/cures.h"
#include "support/test.h"

/* Whether a live run, all of it in JIT code with no name, is told to give -g. */
static bool advises_stacks(enum profile_kind kind, bool with_caller)
{
	g_autoptr(profile) profile = profile_create(kind);
	g_autoptr(gaps) gaps = gaps_create(true);
	const struct module *jit = profile_module(profile, &(struct module){ .kind = MODULE_JIT });
	const struct stack *caller =
		with_caller ? profile_stack(profile, NULL, profile_location(profile, jit, 1))
			    : NULL;
	struct sample_key key = {
		.stack = profile_stack(profile, caller, profile_location(profile, jit, 2)),
		.op = OP_NONE,
	};

	profile_add(profile, &key, &(struct sample_values){ 100, 100 });
	tally_add(profile->accounting.unnamed, "no-perf-map", 1);
	gaps_add(gaps, profile);

	g_autoptr(GPtrArray) cures = gaps_cures(gaps, &profile->accounting);

	assert_int_equal(cures->len, 1);
	assert_non_null(strstr(cures->pdata[0], "they are in JIT code"));
	return strstr(cures->pdata[0], "give -g");
}

static void only_a_table_without_stacks_is_told_to_take_them(void **state)
{
	assert_true(advises_stacks(PROFILE_MEMORY, false));
	assert_false(advises_stacks(PROFILE_MEMORY, true));
	assert_false(advises_stacks(PROFILE_STACKS, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_table_without_stacks_is_told_to_take_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
