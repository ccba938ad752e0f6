/* The words come from the kernel's driver tables, and from perf's decoding of real samples. */
#include "data_source.h"
#include "profile/names.h"
#include "support/test.h"

static const struct {
	uint64_t word;
	const char *op, *level;
	uint8_t flags;
} known[] = {
	{ 0x10268100142, "load", "L1" },
	{ 0x10668800842, "load", "HITM" },
	{ 0x11a68201042, "load", "DRAM" },
	{ 0x10668080082, "load", "L3-miss" },
	{ 0x12668202042, "load", "remote-DRAM" },
	{ 0x13668800042, "load", "remote-HITM" },
	{ 0x11868100242, "load", "LFB" },
	{ 0x68100142, "load", "L1" },
	{ 0x1e05080184, "store", "L1-miss" },
	{ 0x1e05080144, "store", "L1" },
	{ 0x81629088842, "load", "L3" },
	{ 0x83629088042, "load", "peer" },
	{ 0x1229080002, "load", "CXL" },
	{ 0x29081042, "load", "DRAM" },
	{ 0x1e05080021, "none", "unknown" },
	{ 0x5080021, "none", "unknown" },
	{ 0x40268100142, "load", "L1" },
	{ 0x10668080084, "store", "L3-miss" },
	{ 0x10e6a100042, "load", "L1", ACCESS_LOCKED },
	{ 0x2411a68201042, "load", "DRAM" },
	{ 0x229080144, "store", "L1" },
	{ 0x629800842, "load", "HITM" },
	{ 0x1e29080024, "store", "unknown" },
	{ 0x83649808042, "load", "HITM" },
	{ 0x51080242, "load", "LFB", ACCESS_TLB_MISS },
	{ 0x8688000842, "load", "peer" },
	/* Power9 and Power10 */
	{ 0x82400200442, "load", "peer" },
	{ 0x82600200842, "load", "peer" },
	{ 0x82400800442, "load", "HITM" },
	{ 0x201042, "load", "DRAM" },
	{ 0x202042, "load", "remote-DRAM" },
	{ 0x210042, "load", "remote-cache" },
	{ 0x810042, "load", "remote-HITM" },
	{ 0x1a00201042, "load", "DRAM" },
	{ 0x203a00204042, "load", "remote-DRAM" },
	{ 0x183600208042, "load", "remote-cache" },
	{ 0x183600808042, "load", "remote-HITM" },
	{ 0x3c00200042, "load", "PMEM" },
	{ 0x182, "load", "L1-miss" },
	{ 0x1e05080023, "load", "unknown" },
	{ 0x200200144, "store", "L1" },
	{ 0x1e05080025, "store", "unknown" },
};

static void words_of_real_cpus_are_classified(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		assert_string_equal(op_names[data_source_op(known[i].word)], known[i].op);
		assert_string_equal(level_names[data_source_level(known[i].word)], known[i].level);
		assert_int_equal(data_source_flags(known[i].word), known[i].flags);
	}
}

static void a_latency_lies_within_an_eighth_above_its_bucket(void **state)
{
	for (uint64_t cycles = 0; cycles < 65536; cycles++) {
		uint64_t floor = latency_bucket_floor(latency_bucket(cycles));

		assert_in_range(cycles, floor, floor + floor / 8);
	}
	assert_int_equal(latency_bucket(65535), LATENCY_BUCKETS - 1);
	assert_int_equal(latency_bucket(UINT64_MAX), LATENCY_BUCKETS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_of_real_cpus_are_classified),
		cmocka_unit_test(a_latency_lies_within_an_eighth_above_its_bucket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
