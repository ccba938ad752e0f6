/* From readings that are made up to what `stat` prints. */
#include <stdlib.h>

#include "base/quantity.h"
#include "count/open_counters.h"
#include "count/report.h"
#include "support/fake_machine.h"
#include "support/test.h"
#include "sys/cpus.h"

static struct catalog *names;
static struct counters *counted;
static struct count_rows *filled;

/* NULL counts the usual events. */
static void count_on(enum fake_kind kind, const char *text)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	g_clear_pointer(&filled, count_rows_destroy);
	g_clear_pointer(&counted, counters_destroy);
	g_clear_pointer(&names, catalog_destroy);
	if (text)
		g_ptr_array_add(texts, (char *)text);
	names = catalog_create(fake_machine(kind), NULL, NULL, NULL);
	counted = counters_create(names, texts, NULL);
	assert_true(counters_describe(counted, "pid 7", NULL));
	filled = count_rows_create(counted);
	filled->duration_ns = 2 * NS_PER_SECOND;
}

static void count_on_skylake(const char *text)
{
	count_on(FAKE_SKYLAKE, text);
}

/* Counts for the first events, which ran all the time. */
#define FILL(key, ...) fill(key, (const uint64_t[]){ __VA_ARGS__, UINT64_MAX })
static struct count_row *fill(struct row_key key, const uint64_t *counts)
{
	struct count_row *row = count_rows_get(filled, &key);

	for (int i = 0; counts[i] != UINT64_MAX; i++)
		row->readings[i] = (struct reading){ counts[i], 1000, 1000 };
	return row;
}

static void assert_written(const char *format, struct by_keys by, const char *part)
{
	g_autoptr(GArray) metrics = metrics_find(counted);
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	count_report_write(format, &(struct view){ by }, stream,
			   &(struct count_report){ filled, metrics }, NULL);
	fclose(stream);
	assert_holds(text, part);
}

#define TOTAL ((struct by_keys){})
#define ALL_TASKS ((struct row_key){})

static void multiplexed_counts_are_scaled_or_missing(void **state)
{
	count_on_skylake("cycles,instructions,branches");

	struct count_row *row = FILL(ALL_TASKS, 1000, 500, 0);

	row->readings[1].running_ns = 250;
	row->readings[2].running_ns = 0;
	assert_written("csv", TOTAL, "instructions,2000,,0.2500,\"pid 7, user and kernel\",IPC,2,");
	assert_written("csv", TOTAL, "branches,,,0.0000,");
	assert_written("table", TOTAL, "~2,000");
	assert_written("table", TOTAL, "not counted");
}

static void large_counts_keep_every_digit(void **state)
{
	count_on_skylake("cycles");
	FILL(ALL_TASKS, 18014398509481985);
	assert_written("json", TOTAL, "\"count\":18014398509481985,");
}

static void miss_rates_hold_for_any_spelling_but_one_scope(void **state)
{
	count_on_skylake(
		"mem_load_retired.l2_miss,r02d1,r00c0,cpu-cycles,LLC-load-misses:u,LLC-loads");
	FILL(ALL_TASKS, 10, 30, 300, 200, 1, 2);
	assert_written("csv", TOTAL, "L2 miss rate,0.25,");
	assert_written("csv", TOTAL, "IPC,1.5,");
	assert_written("csv", TOTAL, "user only\",,,");
}

static void presets_add_and_subtract(void **state)
{
	count_on_skylake("PAPI_L2_DCM,PAPI_L2_DCA,PAPI_L1_TCM");
	FILL(ALL_TASKS, 100, 30, 700, 5, 6);
	assert_written("csv", TOTAL, "PAPI_L2_DCM,70,");
	assert_written("csv", TOTAL, "L2 miss rate,0.1,");
	assert_written("csv", TOTAL, "PAPI_L1_TCM,11,");
}

static void memory_controllers_are_summed_once_for_each_socket(void **state)
{
	g_autoptr(GArray) threads = cpus_create();

	count_on_skylake("imc/cas_count_read/,cycles");
	cpus_parse("70-72", threads);

	g_autoptr(GArray) opened = open_counters_create(counted, PLACE_ON_PROCESSES, threads, NULL);

	assert_null(counter_at(counted, 0)->problem);
	assert_int_equal(opened->len, 2 * 2 + 3);
	FILL(ALL_TASKS, 16384, 32768, 1);
	assert_written("csv", TOTAL,
		       ",3.000000,MiB,1.0000,\"whole sockets, whatever runs there\",MiB/s,1.5,");
}

static void names_of_tasks_stay_text(void **state)
{
	struct by_keys by = { { BY_THREAD }, 1 };

	count_on_skylake("cycles,cpu/mem-loads/");
	strcpy(FILL((struct row_key){ .tid = 9 }, 5)->names.thread, "=a,\"b\"\033");
	assert_written("csv", by, "\n\"'=a,\"\"b\"\"\uFFFD-9\",cycles,5,");
	assert_written("csv", by, "\n,cpu/mem-loads/,,,,");
	assert_written("table", by, "=a,\"b\"\uFFFD-9");
}

static void rows_past_the_limit_keep_the_total(void **state)
{
	count_on_skylake("cycles");
	for (uint32_t tid = 1; tid <= COUNT_MAX_ROWS + 5; tid++)
		count_rows_get(filled, &(struct row_key){ .tid = tid })->readings[0].count++;
	assert_int_equal(count_rows_get(filled, &(struct row_key){ .kind = ROW_OVERFLOW })
				 ->readings[0]
				 .count,
			 5);
}

static void arm_has_a_miss_rate_for_each_cache(void **state)
{
	count_on(FAKE_NEOVERSE, NULL);
	FILL(ALL_TASKS, 1, 1, 1, 1, 1000, 2000, 400, 8, 800, 80, 100, 25, 20, 10);
	assert_written("csv", TOTAL, ",IPC,2,");
	assert_written("csv", TOTAL, ",branch miss rate,0.02,");
	assert_written("csv", TOTAL, ",L1 miss rate,0.1,");
	assert_written("csv", TOTAL, ",L2 miss rate,0.25,");
	assert_written("csv", TOTAL, ",LLC miss rate,0.5,");
	assert_written("json", TOTAL, "l2d_cache_refill: on arm64 it counts the lines that enter");
}

static void power_says_which_counts_have_prefetches(void **state)
{
	count_on(FAKE_POWER8, "LLC-loads,LLC-load-misses,r41c042,r61c042,mem_access");
	FILL(ALL_TASKS, 30, 10, 1, 1);
	/* Its LLC-loads are the hits alone. */
	assert_written("csv", TOTAL, ",LLC miss rate,0.25,");
	assert_written("json", TOTAL, "r41c042: demand loads only");
	assert_written("json", TOTAL, "r61c042: demand loads and prefetches");
	assert_written("json", TOTAL, "Cannot count mem_access: it counts only the few");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(multiplexed_counts_are_scaled_or_missing),
		cmocka_unit_test(large_counts_keep_every_digit),
		cmocka_unit_test(miss_rates_hold_for_any_spelling_but_one_scope),
		cmocka_unit_test(presets_add_and_subtract),
		cmocka_unit_test(arm_has_a_miss_rate_for_each_cache),
		cmocka_unit_test(power_says_which_counts_have_prefetches),
		cmocka_unit_test(memory_controllers_are_summed_once_for_each_socket),
		cmocka_unit_test(names_of_tasks_stay_text),
		cmocka_unit_test(rows_past_the_limit_keep_the_total),
	};

	atexit(fake_machine_destroy);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
