/* Memory samples whose word alone would mislead. The words are those of the kernel's drivers. */
#include <linux/perf_event.h>

#include "event/codes/intel_access.h"
#include "input/perfdata/import.h"
#include "input/perfdata/recording.h"
#include "profile/names.h"
#include "support/test.h"

#define ATOM_TYPE 8
#define IBS_TYPE 11
#define NO_SOURCE 0x1e05080021

static void add_record(GString *file, uint32_t type, uint16_t misc, const void *body, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	g_string_append_len(file, (const char *)&header, sizeof(header));
	g_string_append_len(file, body, size);
}

static GString *recording_of(uint32_t type, uint64_t config, uint64_t word, uint16_t mode)
{
	struct perf_event_attr attr = { type, sizeof(attr), config,
					.precise_ip = type == IBS_TYPE ? 0 : 2,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
						       PERF_SAMPLE_DATA_SRC };
	GString *file = g_string_new_len("PERFILE2\x10\0\0\0\0\0\0\0", 16);
	uint64_t sample[] = { 0x1000, 0x7040, word };

	add_record(file, RECORD_ATTR, 0, &attr, sizeof(attr));
	add_record(file, PERF_RECORD_SAMPLE, mode, sample, sizeof(sample));
	return file;
}

static struct profile *import(GString *file)
{
	g_autoptr(FILE) stream = fmemopen(file->str, file->len, "r");
	struct profile *profile = perfdata_read(
		stream, "x", &(struct input_options){ .detail.grain = GRAIN_BYTE }, NULL);

	g_string_free(file, true);
	assert_non_null(profile);
	return profile;
}

static void the_event_corrects_the_word(void **state)
{
	static const struct {
		uint32_t type;
		uint64_t config, word;
		const char *op, *level;
		bool reports_hitm;
	} cases[] = {
		{ ATOM_TYPE, 0x06d0, 0x10268100142, "store", "L1" },
		{ PERF_TYPE_RAW, 0x06d0, 0x10268100142, "store", "L1" },
		{ ATOM_TYPE, 0x05d0, 0x10268100142, "load", "L1", true },
		{ PERF_TYPE_RAW, 0x20d1, NO_SOURCE, "load", "L3-miss" },
		{ PERF_TYPE_RAW, 0x02d1, 0x1e05080022, "load", "L2" },
		{ ATOM_TYPE, 0x20d1, NO_SOURCE, "load", "unknown" },
		{ PERF_TYPE_RAW, 0x81d0, NO_SOURCE, "load", "unknown" },
		{ PERF_TYPE_RAW, 0x01cd, 0x10668800842, "load", "HITM", true },
		{ IBS_TYPE, 0, 0x629800842, "load", "L3", true },
		{ IBS_TYPE, 0, 0x81629808842, "load", "L3", true },
		{ IBS_TYPE, 0, 0x83649808042, "load", "HITM", true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(profile) profile = import(recording_of(
			cases[i].type, cases[i].config, cases[i].word, PERF_RECORD_MISC_USER));
		const struct sample_key *key = &profile_sample(profile, 0)->key;

		assert_string_equal(op_names[key->op], cases[i].op);
		assert_string_equal(level_names[key->level], cases[i].level);
		assert_int_equal(key->address, 0x7040);
		assert_int_equal(profile->reports_hitm, cases[i].reports_hitm);
	}
}

static void a_name_gives_its_level_on_any_core(void **state)
{
	static const char *const cases[][2] = {
		{ "mem_load_retired.l3_miss:pp", "L3-miss" },
		{ "skl::MEM_LOAD_RETIRED:FB_HIT:u:precise=2", "LFB" },
		{ "cpu_atom/mem_load_uops_retired.dram_hit,period=9/upp", "DRAM" },
		{ "mem_load_uops_retired.hitm:P", "HITM" },
		{ "mem_load_l3_miss_retired.remote_dram:ppp", "remote-DRAM" },
		{ "MEM_LOAD_RETIRED:L2_HIT:L3_HIT", "unknown" },
		{ "MEM_LOAD_RETIRED:L2_HIT:L2_MISS", "unknown" },
		{ "offcore_response.demand_data_rd.l3_miss", "unknown" },
		{ "", "unknown" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(level_names[intel_access_rule(cases[i][0], 0, true).level],
				    cases[i][1]);
}

static void a_guests_sample_is_counted_and_not_shown(void **state)
{
	g_autoptr(profile) profile =
		import(recording_of(IBS_TYPE, 0, 0x229080142, PERF_RECORD_MISC_GUEST_USER));

	assert_int_equal(profile->accounting.taken, 1);
	assert_int_equal(profile->accounting.shown, 0);
	assert_int_equal(tally_get(profile->accounting.lost, "kvm-guest"), 1);
}

static void throttling_is_noted(void **state)
{
	GString *file = recording_of(IBS_TYPE, 0, 0x229080142, PERF_RECORD_MISC_USER);
	uint64_t time_and_ids[3] = {};

	add_record(file, PERF_RECORD_THROTTLE, 0, time_and_ids, sizeof(time_and_ids));

	g_autoptr(profile) profile = import(file);

	assert_int_equal(profile->notes->len, 1);
	assert_non_null(strstr(profile->notes->pdata[0], "throttled"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_event_corrects_the_word),
		cmocka_unit_test(a_name_gives_its_level_on_any_core),
		cmocka_unit_test(a_guests_sample_is_counted_and_not_shown),
		cmocka_unit_test(throttling_is_noted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
