
#include "support/test.h"

#include "base/quantity.h"
#include "estimate/levels.h"
#include "profile/translation.h"

#define PID 7
#define LOAD 0x1100
#define OTHER_LOAD 0x1200
#define SMALL 0x10000000UL
#define LARGE 0x10004000UL
#define HIT 2
#define MISS 130

static const struct probe_scale scale = { .dram_ns = 100, .threshold_ns = 60, .can_tell = true };

static struct probe_scale calibrate(int flushed_ns, int noise_ns, int tick_ns)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct calibration_probes probes;

	for (int i = 0; i < CALIBRATION_PROBES; i++) {
		int phase = g_rand_int_range(random, 0, tick_ns);
		int noise = g_rand_int_range(random, -noise_ns, noise_ns + 1);

		probes.flushed_ns[i] = (flushed_ns + noise + phase) / tick_ns * tick_ns;
		probes.cached_ns[i] = (noise + phase) / tick_ns * tick_ns;
		probes.pause_ns[i] = (20 + 2 * i + phase) / tick_ns * tick_ns + i % 2;
	}
	return probe_scale_of(&probes);
}

static void a_good_clock_tells_cache_from_dram(void **state)
{
	struct probe_scale good = calibrate(100, 10, 10);

	assert_int_equal(probe_scale_level(&good, 0), LEVEL_CACHE);
	assert_int_equal(probe_scale_level(&good, 30), LEVEL_CACHE);
	assert_int_equal(probe_scale_level(&good, 90), LEVEL_DRAM);
	assert_int_equal(probe_scale_level(&good, 500), LEVEL_DRAM);
	assert_int_equal(probe_scale_level(&good, 20000), LEVEL_UNKNOWN);
	assert_int_equal(probe_scale_level(&good, -500), LEVEL_UNKNOWN);
}

static void a_bad_clock_gives_no_level(void **state)
{
	const struct probe_scale bad[] = { calibrate(100, 300, 1), calibrate(100, 0, 280),
					   calibrate(100, 0, 4000000), calibrate(3, 1, 1) };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		assert_int_equal(probe_scale_level(&bad[i], 0), LEVEL_UNKNOWN);
		assert_int_equal(probe_scale_level(&bad[i], 100), LEVEL_UNKNOWN);
	}
}

/* At 25 MHz, L1 and DRAM never look alike, but a read of 30 ns and some noise can be two ticks. */
static void a_coarse_counter_gives_no_level(void **state)
{
	const int ticks_ns[] = { 1, 8, 16, 20 };

	for (size_t i = 0; i < G_N_ELEMENTS(ticks_ns); i++)
		assert_true(calibrate(100, 3, ticks_ns[i]).can_tell);
	for (int dram_ns = 90; dram_ns < 300; dram_ns += 30) {
		assert_true(calibrate(dram_ns, 0, 40).is_coarse);
		assert_false(calibrate(dram_ns, 0, 40).can_tell);
	}
	assert_false(calibrate(3, 1, 16).is_coarse);
}

static void a_spoiled_calibration_is_outvoted(void **state)
{
	struct probe_scale some[] = { calibrate(156, 0, 1), calibrate(3, 0, 1), calibrate(75, 0, 1),
				      calibrate(4, 0, 1), calibrate(40, 0, 1) };
	struct probe_scale none[] = { calibrate(3, 0, 1), calibrate(100, 300, 1) };
	struct probe_scale median = probe_scale_median(some, G_N_ELEMENTS(some));

	assert_int_equal(median.dram_ns, 75);
	/* What Ice Lake's L3 and DRAM take beside busy neighbours. */
	assert_int_equal(probe_scale_level(&median, 48), LEVEL_CACHE);
	assert_int_equal(probe_scale_level(&median, 75), LEVEL_DRAM);
	assert_false(probe_scale_median(none, G_N_ELEMENTS(none)).can_tell);
}

static void near_memory_is_dram_after_a_calibration_on_far_memory(void **state)
{
	struct probe_scale far = calibrate(138, 10, 1);

	assert_int_equal(probe_scale_level(&far, 80), LEVEL_DRAM);
	assert_int_equal(probe_scale_level(&far, 48), LEVEL_CACHE);
}

static void a_larger_cache_waits_longer(void **state)
{
	assert_int_equal(probe_delay_ns(0), 200 * NS_PER_MS);
	assert_in_range(probe_delay_ns(96 * MIB), 600 * NS_PER_MS, 700 * NS_PER_MS);
	assert_int_equal(probe_delay_ns(1024 * MIB), NS_PER_SECOND);
}

static const struct probe probes[] = {
	{ SMALL, PID, LOAD, HIT },
	{ SMALL + 64, PID, LOAD, HIT },
	{ SMALL + 128, PID, LOAD, HIT },
	{ SMALL + 192, PID, LOAD, MISS },
	{ LARGE + 8 * MIB, PID, LOAD, MISS },
	{ LARGE + 9 * MIB, PID, OTHER_LOAD, HIT },
	{ LARGE + 10 * MIB, PID, LOAD, 30000 },
};

static void assert_verdict(struct verdict verdict, uint32_t cache, uint32_t dram)
{
	assert_int_equal(verdict.cache, cache);
	assert_int_equal(verdict.dram, dram);
}

static void an_access_takes_the_nearest_probes(void **state)
{
	g_autoptr(verdicts) all = verdicts_create(probes, G_N_ELEMENTS(probes), &scale);

	assert_verdict(verdicts_find(all, PID, LOAD, SMALL + 8), 3, 1);
	assert_verdict(verdicts_find(all, PID, LOAD, SMALL - 4 * MIB), 3, 1);
	assert_verdict(verdicts_find(all, PID, LOAD, LARGE + 5 * MIB), 0, 1);
	assert_verdict(verdicts_find(all, PID, LOAD, LARGE + 9 * MIB), 1, 0);
	assert_verdict(verdicts_find(all, PID, LOAD, LARGE + 10 * MIB), 0, 1);
	assert_verdict(verdicts_find(all, PID, LOAD, 0), 3, 2);
	assert_verdict(verdicts_find(all, PID, LOAD + 1, LARGE), 0, 0);
	assert_verdict(verdicts_find(all, PID + 1, LOAD, SMALL), 0, 0);
}

/* Eight loads walk a table of 512 MiB and one of 16 KiB above it. The last has no probe in the
 * first. */
static void a_small_table_does_not_speak_for_the_large_one_beside_it(void **state)
{
	const uint64_t large = 1024 * MIB, small = large + 512 * MIB;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct probe each[8 * 12];
	size_t count = 0, wrong = 0, tried = 0;

	for (uint32_t load = 0; load < 8; load++) {
		for (int i = 0; i < 6; i++) {
			uint64_t in_small = small + g_rand_int_range(random, 0, 16 * KIB);
			uint64_t in_large = large + g_rand_int_range(random, 0, 512 * MIB);

			each[count++] = (struct probe){ in_small, PID, LOAD + load, HIT };
			if (load < 7)
				each[count++] = (struct probe){ in_large, PID, LOAD + load, MISS };
		}
	}

	g_autoptr(verdicts) all = verdicts_create(each, count, &scale);

	for (uint32_t load = 0; load < 8; load++) {
		for (uint64_t at = large; at < small; at += MIB, tried++)
			wrong += !verdicts_find(all, PID, LOAD + load, at).dram;
		for (uint64_t at = small; at < small + 16 * KIB; at += KIB)
			assert_int_equal(verdicts_find(all, PID, LOAD + load, at).dram, 0);
	}
	assert_in_range(wrong, 0, tried / 100);
}

static void a_load_keeps_its_own_level_among_the_probes_of_others(void **state)
{
	struct probe each[1000];

	for (size_t i = 0; i < G_N_ELEMENTS(each); i++)
		each[i] = (struct probe){ LARGE + i * MIB, PID, i % 200 ? OTHER_LOAD : LOAD,
					  i % 200 ? MISS : HIT };

	g_autoptr(verdicts) all = verdicts_create(each, G_N_ELEMENTS(each), &scale);

	for (size_t i = 0; i < G_N_ELEMENTS(each); i++)
		assert_verdict(verdicts_find(all, PID, LOAD, LARGE + i * MIB + MIB / 2), 1, 0);
}

static void probes_from_a_later_phase_are_a_last_resort(void **state)
{
	struct probe mixed[40];

	for (int i = 0; i < 40; i++)
		mixed[i] = (struct probe){ SMALL, PID, LOAD, i < 30 ? MISS : HIT,
					   .phase = i >= 30 ? PHASE_SAME_CODE : PHASE_OTHER };

	g_autoptr(verdicts) few = verdicts_create(mixed, 31, &scale);
	g_autoptr(verdicts) enough = verdicts_create(mixed, 40, &scale);

	assert_verdict(verdicts_find(few, PID, LOAD, SMALL), 1, 30);
	assert_verdict(verdicts_find(enough, PID, LOAD, SMALL), 10, 0);
}

static void data_that_is_read_in_turns_is_judged_in_its_own_turn(void **state)
{
	struct probe mixed[30];

	for (int i = 0; i < 10; i++) {
		mixed[i] = (struct probe){ SMALL, PID, LOAD, HIT, .phase = PHASE_SAME_DATA };
		mixed[10 + i] = (struct probe){ SMALL, PID, LOAD, MISS, .phase = PHASE_SAME_CODE };
		mixed[20 + i] = (struct probe){ LARGE + 64 * MIB, PID, LOAD, MISS,
						.phase = PHASE_SAME_CODE };
	}

	g_autoptr(verdicts) all = verdicts_create(mixed, G_N_ELEMENTS(mixed), &scale);

	assert_verdict(verdicts_find(all, PID, LOAD, SMALL), 10, 0);
	assert_verdict(verdicts_find(all, PID, LOAD, LARGE + 64 * MIB), 0, 10);
}

static void add(struct profile *profile, enum module_kind kind, uint64_t samples,
		struct sample_key key)
{
	const struct module *module = profile_module(profile, &(struct module){ .kind = kind });

	key.task = profile_task(profile, &(struct task){ .pid = PID, .tid = PID });
	key.stack = profile_stack(profile, NULL, profile_location(profile, module, LOAD));
	key.grain = key.address ? GRAIN_PAGE : GRAIN_NONE;
	profile_add(profile, &key, &(struct sample_values){ samples, samples * 1001 });
	profile->accounting.taken += samples;
}

#define ADD(kind, samples, ...) add(profile, kind, samples, (struct sample_key){ __VA_ARGS__ })

static void every_sample_gets_a_level_or_a_reason(void **state)
{
	g_autoptr(verdicts) none = verdicts_create(probes, 0, &scale);
	g_autoptr(verdicts) all = verdicts_create(probes, G_N_ELEMENTS(probes), &scale);
	g_autoptr(profile) profile = profile_create(PROFILE_MEMORY);
	struct sample_values sums[LEVEL_COUNT] = {};
	GTree *degraded = profile->accounting.degraded;

	profile_add_event(profile, &(struct profile_event){ "cpu-clock", .source = SOURCE_TIMER });
	profile_add_event(profile, &(struct profile_event){ "misses", .source = SOURCE_COUNTERS });
	ADD(MODULE_FILE, 100, .op = OP_LOAD, .address = SMALL);
	ADD(MODULE_FILE, 10, .op = OP_LOAD, .address = LARGE + 8 * MIB, .flags = ACCESS_NEXT_NODE);
	ADD(MODULE_FILE, 1, .op = OP_LOAD, .address = SMALL, .flags = ESTIMATE_DEVICE);
	ADD(MODULE_FILE, 2, .op = OP_LOAD, .flags = ESTIMATE_NO_ADDRESS);
	ADD(MODULE_FILE, 4, .op = OP_NONE);
	ADD(MODULE_KERNEL, 8, .op = OP_UNKNOWN);
	ADD(MODULE_FILE, 16, .op = OP_UNKNOWN, .flags = ESTIMATE_32_BIT);
	ADD(MODULE_FILE, 3, .event = 1, .level = LEVEL_L1_MISS);
	levels_estimate(profile, &(struct level_evidence){ none, all, GRAIN_NONE });

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		assert_int_equal(sample->key.address | (sample->key.flags & ~ACCESS_NEXT_NODE), 0);
		sample_values_add(&sums[sample->key.level], &sample->values);
	}
	assert_int_equal(sums[LEVEL_CACHE].samples, 75);
	assert_int_equal(sums[LEVEL_CACHE].weight, 75 * 1001);
	assert_int_equal(sums[LEVEL_DRAM].samples, 35);
	assert_int_equal(sums[LEVEL_DRAM].weight, 35 * 1001);
	assert_int_equal(sums[LEVEL_UNKNOWN].samples, 31);
	assert_int_equal(sums[LEVEL_L1_MISS].samples, 3);
	assert_int_equal(profile->accounting.shown, profile->accounting.taken);
	assert_int_equal(tally_sum(profile->accounting.lost), 0);
	assert_int_equal(tally_get(degraded, "estimate-device-memory"), 1);
	assert_int_equal(tally_get(degraded, "estimate-no-address"), 2);
	assert_int_equal(tally_get(degraded, "estimate-kernel-code"), 8);
	assert_int_equal(tally_get(degraded, "estimate-next-node"), 10);
	assert_int_equal(tally_get(degraded, "estimate-32-bit-code"), 16);
	assert_int_equal(tally_sum(degraded), 37);
}

static struct profile *timer_profile(void)
{
	struct profile *profile = profile_create(PROFILE_MEMORY);

	profile_add_event(profile, &(struct profile_event){ "cpu-clock", .source = SOURCE_TIMER });
	return profile;
}

static uint64_t samples_with(const struct profile *profile, enum level level, uint16_t flags)
{
	uint64_t samples = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (sample->key.level == level && sample->key.flags == flags)
			samples += sample->values.samples;
	}
	return samples;
}

static void a_sample_with_no_probe_takes_the_mix_of_its_object(void **state)
{
	g_autoptr(verdicts) all =
		verdicts_create((struct probe[]){ { SMALL, PID, OTHER_LOAD, HIT },
						  { LARGE, PID, OTHER_LOAD, MISS } },
				2, &scale);
	g_autoptr(profile) profile = timer_profile();
	const struct data_object *heap =
		profile_object(profile, &(struct data_object){ DATA_HEAP });
	const struct data_object *stack =
		profile_object(profile, &(struct data_object){ DATA_STACK });

	ADD(MODULE_FILE, 30, .op = OP_LOAD, .address = SMALL, .object = heap);
	ADD(MODULE_FILE, 10, .op = OP_LOAD, .address = LARGE, .object = heap);
	ADD(MODULE_FILE, 100, .op = OP_LOAD, .address = LARGE + MIB, .object = heap);
	ADD(MODULE_FILE, 7, .op = OP_LOAD, .address = LARGE + 2 * MIB, .object = stack);
	ADD(MODULE_FILE, 5, .op = OP_STORE, .address = LARGE, .object = stack);
	ADD(MODULE_FILE, 3, .op = OP_LOAD, .address = LARGE + 3 * MIB,
	    .object = profile_object(profile, &(struct data_object){ DATA_SHARED }));
	levels_estimate(profile, &(struct level_evidence){ all, NULL, GRAIN_NONE, OP_LOAD });
	assert_int_equal(samples_with(profile, LEVEL_CACHE, ACCESS_POOLED), 75);
	assert_int_equal(samples_with(profile, LEVEL_DRAM, ACCESS_POOLED), 25 + 7);
	assert_int_equal(samples_with(profile, LEVEL_UNKNOWN, 0), 3);
	assert_int_equal(tally_get(profile->accounting.degraded, "estimate-pooled"), 107);
	assert_int_equal(tally_get(profile->accounting.lost, LOST_FILTERED), 5);
}

/* Of 1,000 samples in DRAM, by so many probes with these times. */
static struct translation judge_translation(size_t count, int16_t walk_ns, int16_t neighbour_ns,
					    bool is_huge)
{
	g_autoptr(profile) profile = timer_profile();
	struct translation translation = {};
	struct probe each[100];

	for (size_t i = 0; i < count; i++)
		each[i] = (struct probe){ LARGE + i * MIB,
					  PID,
					  LOAD,
					  MISS,
					  walk_ns + (i % 2 ? 150 : -150),
					  neighbour_ns,
					  .on_huge_page = is_huge };

	g_autoptr(verdicts) all = verdicts_create(each, count, &scale);

	ADD(MODULE_FILE, 1000, .op = OP_LOAD, .address = LARGE,
	    .flags = is_huge ? ACCESS_HUGE_PAGE : ACCESS_SMALL_PAGE);
	levels_estimate(profile, &(struct level_evidence){ all });
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint16_t order = neighbour_ns == MISS ? ACCESS_SCATTERED : ACCESS_IN_ORDER;

		translation_add(&translation, profile, sample);
		assert_int_equal(sample->key.flags & (ACCESS_SCATTERED | ACCESS_IN_ORDER),
				 translation.judged ? order : 0);
	}
	return translation;
}

static void only_scattered_reads_with_slow_walks_wait_on_translation(void **state)
{
	struct translation scattered = judge_translation(100, 3 * MISS, MISS, false);
	struct translation split = judge_translation(100, MISS, MISS, true);
	struct translation huge = judge_translation(100, 0, MISS, true);
	struct translation scan = judge_translation(100, 3 * MISS, HIT, false);
	struct translation few = judge_translation(10, 3 * MISS, MISS, false);

	assert_int_equal(scattered.waiting, 750);
	assert_int_equal(split.waiting, 500);
	assert_int_equal(translation_verdict(&scattered), TRANSLATION_HUGE_PAGES_HELP);
	assert_int_equal(translation_verdict(&split), TRANSLATION_WAITS_ON_HUGE_PAGES);
	assert_int_equal(translation_verdict(&huge), TRANSLATION_NO_WAIT);
	assert_int_equal(translation_verdict(&scan), TRANSLATION_NO_WAIT);
	assert_int_equal(translation_verdict(&few), TRANSLATION_CANNOT_TELL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_good_clock_tells_cache_from_dram),
		cmocka_unit_test(a_bad_clock_gives_no_level),
		cmocka_unit_test(a_coarse_counter_gives_no_level),
		cmocka_unit_test(a_spoiled_calibration_is_outvoted),
		cmocka_unit_test(near_memory_is_dram_after_a_calibration_on_far_memory),
		cmocka_unit_test(a_larger_cache_waits_longer),
		cmocka_unit_test(an_access_takes_the_nearest_probes),
		cmocka_unit_test(a_small_table_does_not_speak_for_the_large_one_beside_it),
		cmocka_unit_test(a_load_keeps_its_own_level_among_the_probes_of_others),
		cmocka_unit_test(probes_from_a_later_phase_are_a_last_resort),
		cmocka_unit_test(every_sample_gets_a_level_or_a_reason),
		cmocka_unit_test(data_that_is_read_in_turns_is_judged_in_its_own_turn),
		cmocka_unit_test(a_sample_with_no_probe_takes_the_mix_of_its_object),
		cmocka_unit_test(only_scattered_reads_with_slow_walks_wait_on_translation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
