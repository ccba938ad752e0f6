# What the tests of sampling itself need.

TEST_PACKAGES += libdevel-nytprof-perl

build/bench/%: tests/bench/tools/%.c
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $< -o $@

BENCH_INPUTS += build/bench/floor build/bench/measure
TEST_INPUTS += build/bench/measure
