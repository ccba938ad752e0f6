/* What is said of samples that BPF never got, for runs whose true counts are known. */
#include "base/notice.h"
#include "capture/event_totals.h"
#include "support/test.h"

#define PERIOD 1000000
#define MS 1000000UL

struct run {
	struct event event;
	struct event_total reported;
	GString *notices;
};

static void keep_notice(const char *message, void *notices)
{
	g_string_append_printf(notices, "%s\n", message);
}

static int start_run(void **state)
{
	struct run *run = g_new0(struct run, 1);

	run->event = (struct event){
		.name = "misses",
		.attr = { .type = PERF_TYPE_RAW, .sample_period = PERIOD },
		.source = SOURCE_COUNTERS,
		.machine = machine_host(),
	};
	run->notices = g_string_new(NULL);
	notice_redirect(keep_notice, run->notices);
	*state = run;
	return 0;
}

static int end_run(void **state)
{
	struct run *run = *state;

	notice_redirect(NULL, NULL);
	g_string_free(run->notices, true);
	g_free(run);
	return 0;
}

/* A window's profile. By its end the counter has run for `periods`, and BPF has seen `samples`. */
static struct profile *window(struct run *run, uint64_t periods, uint64_t samples,
			      struct throttling throttled)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);
	struct event_reading reading = { periods * PERIOD, MS, MS, 1 };
	struct event_seen seen = { .weight = samples * PERIOD,
				   .samples = samples,
				   .taken = samples,
				   .throttled = throttled };

	event_total_report(&run->reported, &run->event, reading, seen, profile,
			   profile_add_event(profile, &(struct profile_event){ .name = "misses" }));
	return profile;
}

/* Ticks of 4 ms that each had room for 400 samples, and were stopped after a quarter. */
static struct throttling ticks(uint64_t count)
{
	return (struct throttling){ count, 100 * count, count * MS, 3 * count * MS };
}

static uint64_t unseen(const struct profile *profile)
{
	return tally_get(profile->accounting.unseen, "throttled-or-busy");
}

static void a_stopped_counter_is_made_up_for(void **state)
{
	struct run *run = *state;
	g_autoptr(profile) result = window(run, 1000, 1000, ticks(10));

	assert_int_equal(unseen(result), 3000);
	assert_int_equal(profile_event(result, 0)->count, 4000UL * PERIOD);
	assert_int_equal(result->notes->len, 1);
	assert_non_null(strstr(run->notices->str, "throttled misses 10 times"));
	assert_non_null(strstr(run->notices->str, "raise -c"));
}

static void a_clock_that_runs_on_is_not_counted_twice(void **state)
{
	struct run *run = *state;

	run->event.attr.type = PERF_TYPE_SOFTWARE;
	run->event.attr.config = PERF_COUNT_SW_CPU_CLOCK;

	g_autoptr(profile) result = window(run, 4000, 1000, ticks(10));

	assert_int_equal(unseen(result), 3000);
}

static void each_window_has_its_own_part_and_the_run_one_notice(void **state)
{
	struct run *run = *state;
	g_autoptr(profile) first = window(run, 1000, 1000, ticks(10));
	g_autoptr(profile) calm = window(run, 1500, 1500, ticks(10));
	g_autoptr(profile) last = window(run, 2000, 2000, ticks(15));

	assert_int_equal(unseen(first), 3000);
	assert_int_equal(unseen(calm), 0);
	assert_int_equal(calm->notes->len, 0);
	assert_int_equal(unseen(last), 1500);
	assert_int_equal(last->notes->len, 1);
	assert_string_equal(strchr(run->notices->str, '\n'), "\n");
}

static void one_tick_of_a_long_run_is_counted_without_alarm(void **state)
{
	struct run *run = *state;
	g_autoptr(profile) result = window(run, 100000, 100000, ticks(1));

	assert_int_equal(unseen(result), 300);
	assert_int_equal(result->notes->len, 0);
	assert_string_equal(run->notices->str, "");
}

static void throttling_with_no_rate_is_told_and_not_estimated(void **state)
{
	struct run *run = *state;
	g_autoptr(profile) result = window(run, 250, 250, (struct throttling){ .times = 250 });

	assert_int_equal(unseen(result), 0);
	assert_non_null(strstr(run->notices->str, "250 times"));
}

#define RUN_TEST(test) cmocka_unit_test_setup_teardown(test, start_run, end_run)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN_TEST(a_stopped_counter_is_made_up_for),
		RUN_TEST(a_clock_that_runs_on_is_not_counted_twice),
		RUN_TEST(each_window_has_its_own_part_and_the_run_one_notice),
		RUN_TEST(one_tick_of_a_long_run_is_counted_without_alarm),
		RUN_TEST(throttling_with_no_rate_is_told_and_not_estimated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
