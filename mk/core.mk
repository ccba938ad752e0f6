# What the tests of sampling itself need.

TEST_PACKAGES += libdevel-nytprof-perl

build/bench/%: tests/bench/tools/%.c tests/workloads/borrowed_events.h
	$(call quiet,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $< -o $@

BENCH_INPUTS += build/bench/floor build/bench/measure build/bench/sample_cost
TEST_INPUTS += build/bench/measure
