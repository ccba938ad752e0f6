/* The gate and its words, on runs of a command whose times are made up. */
#include "base/quantity.h"
#include "support/comparisons.h"
#include "support/text_checks.h"

#define PERIOD_NS 100000

/* How fast the machine is in each run, before and after. */
static const double quiet[2][5] = { { 1, 1.01, 0.99, 1, 1.01 }, { 1.01, 1, 1, 0.99, 1.01 } };
static const double busy[2][5] = { { 1, 1.3, 0.9, 1.2, 0.95 }, { 1.25, 0.9, 1, 1.3, 1.1 } };

/* `times` is as "parse 300,hash 700", in milliseconds. */
static struct profile *run_of(const char *times, double speed, int turn)
{
	struct profile *profile = profile_create(PROFILE_STACKS);
	g_auto(GStrv) items = g_strsplit(times, ",", -1);

	profile->scope = profile_string(profile, "command app and its descendants");
	profile_add_event(profile,
			  &(struct profile_event){ .name = "cpu-clock", .unit = "nanoseconds" });
	profile_add_window(profile,
			   (struct window){ (turn + 1) * 10 * NS_PER_SECOND, 1234 * NS_PER_MS });
	for (char **item = items; *item; item++) {
		g_auto(GStrv) words = g_strsplit(*item, " ", 2);
		uint64_t samples = g_ascii_strtod(words[1], NULL) * speed * NS_PER_MS / PERIOD_NS;

		profile_add(profile, &(struct sample_key){ .stack = test_stack(profile, words[0]) },
			    &(struct sample_values){ samples, samples * PERIOD_NS });
	}
	return profile;
}

static void assert_gate(const char *before, const char *after, const double speeds[2][5], int count,
			enum gate_result result, const char *words)
{
	g_autoptr(runs) runs = runs_create();

	for (int turn = 0; turn < 2 * count; turn++) {
		enum side side = turn % 2;
		struct profile *run = run_of(side ? after : before, speeds[side][turn / 2], turn);

		assert_true(runs_add(runs, side, run, "run", false, NULL));
	}

	g_autoptr(comparison) comparison =
		comparison_make(runs, &(struct comparison_options){}, NULL);
	g_autofree char *table = test_render_diff(comparison, "table");

	assert_has(table, "Compared by time, as both sides are whole runs of a command.");
	assert_has(table, words);
	assert_int_equal(gate_check(comparison, 0.1).result, result);
}

static const char usual[] = "parse 300,hash 250,emit 250,sort 200";

static void slower_all_over_fails(void **state)
{
	assert_gate(usual, "parse 390,hash 325,emit 325,sort 260", quiet, 5, GATE_FAIL,
		    "CPU time grew by 30.0%, which is over the limit of 10%; that is spread out, "
		    "and led by parse");
}

static void a_slower_function_shows_through_a_busy_machine(void **state)
{
	assert_gate(usual, "parse 390,hash 250,emit 250,sort 200", busy, 5, GATE_FAIL,
		    "The gate fails: parse grew by");
}

static void a_gain_is_named_with_its_cause(void **state)
{
	assert_gate(usual, "parse 150,hash 250,emit 250,sort 200", quiet, 5, GATE_PASS,
		    "from 1,002 ms to 851.7 ms; most of that is parse, which shrank by 50.0%");
}

static void trifles_and_moved_time_pass(void **state)
{
	assert_gate("parse 990,log 5", "parse 990,log 15", quiet, 5, GATE_PASS, "log grew by");
	assert_gate(usual, "lex 300,hash 250,emit 250,sort 200", quiet, 5, GATE_PASS, "lex is new");
	assert_gate(usual, "parse 100,hash 300,emit 250,sort 200", quiet, 5, GATE_PASS,
		    "CPU time shrank by 15.0%");
}

static void a_program_that_runs_for_a_fixed_time_gets_advice(void **state)
{
	for (int count = 1; count <= 5; count += 4)
		assert_gate(usual, "parse 440,hash 200,emit 200,sort 160", quiet, count,
			    GATE_FIXED_TIME, "give --compare share");
}

static void what_the_runs_cannot_show_is_said(void **state)
{
	assert_gate(usual, usual, quiet, 5, GATE_PASS, "No change beyond");
	assert_gate(usual, usual, busy, 5, GATE_UNSURE, "could not have shown one of 10%");
	assert_gate(usual, usual, quiet, 1, GATE_UNSURE, "One run a side cannot show");
	assert_gate(usual, "parse 345,hash 290,emit 290,sort 230", quiet, 1, GATE_UNSURE,
		    "Cannot tell: CPU time went from 1,000 ms to 1,167 ms");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slower_all_over_fails),
		cmocka_unit_test(a_slower_function_shows_through_a_busy_machine),
		cmocka_unit_test(a_gain_is_named_with_its_cause),
		cmocka_unit_test(trifles_and_moved_time_pass),
		cmocka_unit_test(a_program_that_runs_for_a_fixed_time_gets_advice),
		cmocka_unit_test(what_the_runs_cannot_show_is_said),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
