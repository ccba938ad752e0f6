/* Draining the tables and decoding their keys, with this test in the role of BPF. */
#include "base/quantity.h"
#include "capture/decoder.h"
#include "capture/skeleton.h"
#include "fake_maps.h"
#include "support/test.h"

#define CPUS 2
#define ENTRIES 8
#define KERNEL_ADDRESS 0xffffffff81000000

static struct sampler_bpf bpf;
static struct sampler_bpf__bss variables;
static struct sampler_bpf__rodata settings = { .config.callers = true };
static struct count_tables *tables;
static struct decoder_sources sources = { .callers = true };
static struct profile *built;
static struct decoder *decoding;

static int set_up(void **state)
{
	memset(&variables, 0, sizeof(variables));
	bpf = (struct sampler_bpf){
		.maps.counts = fake_map(4, sizeof(int), GENERATIONS),
		.maps.paths = fake_map(4, sizeof(int), GENERATIONS),
		.maps.totals = fake_map(4, sizeof(struct cpu_totals), CPUS * GENERATIONS),
		.maps.seen = fake_map(4, sizeof(struct cpu_seen), CPUS),
		.maps.histograms = fake_map(4, sizeof(struct histogram), 1),
		.maps.overflow = fake_map(4, sizeof(struct count_sums), 1),
		.bss = &variables,
		.rodata = &settings,
	};
	tables = count_tables_create(&bpf, ENTRIES, MIB, NULL);
	sources.files = mapped_files_create(-1, -1, &variables.control, &variables.fill, 16, MIB);
	sources.contexts = contexts_create(fake_map(8, 4, 16)->fd, 16);
	built = profile_create(PROFILE_STACKS);
	profile_add_event(built, &(struct profile_event){ .name = "cycles", .unit = "count" });
	decoding = decoder_create(built, &sources);
	return 0;
}

static int tear_down(void **state)
{
	decoder_destroy(decoding);
	profile_destroy(built);
	contexts_destroy(sources.contexts);
	mapped_files_destroy(sources.files);
	count_tables_destroy(tables);
	return 0;
}

static void insert(const struct bpf_map *outer, uint32_t *used, const void *key, const void *value)
{
	uint32_t generation = variables.control.drains % GENERATIONS;
	const int *table = fake_lookup(outer->fd, &generation);

	assert_int_equal(bpf_map_update_elem(*table, key, value, BPF_NOEXIST), 0);
	used[generation]++;
}

static void count(uint32_t cpu, struct count_key key, uint64_t samples)
{
	off_t place = (off_t)sizeof(struct cpu_totals) *
		      (cpu * GENERATIONS + variables.control.drains % GENERATIONS);
	struct cpu_totals totals;

	insert(bpf.maps.counts, variables.fill.counts, &key,
	       &(struct count_value){ .sums = { samples, 10 * samples } });
	assert_int_equal(pread(bpf.maps.totals->fd, &totals, sizeof(totals), place),
			 sizeof(totals));
	totals.of[0].taken += samples;
	assert_int_equal(pwrite(bpf.maps.totals->fd, &totals, sizeof(totals), place),
			 sizeof(totals));
}

static void add_link(uint64_t key, struct path_link link)
{
	insert(bpf.maps.paths, variables.fill.paths, &key, &link);
}

static uint64_t drain_into_profile(uint64_t room_bytes)
{
	g_auto(drained_tables) drained = {};

	assert_true(count_tables_drain(tables, &drained, NULL));
	decoder_begin(decoding, &drained, (struct profile_room){ room_bytes, room_bytes });
	for (size_t i = 0; i < drained.count; i++) {
		struct count_key key = {};

		memcpy(&key, drained.keys + i * drained.key_bytes, drained.key_bytes);
		decoder_add(decoding, &key, &drained.values[i], NULL);
	}
	return drained.totals.of[0].taken;
}

static struct count_key whole(uint64_t user_path, uint64_t kernel_path, uint64_t leaf)
{
	return (struct count_key){ leaf,     user_path, kernel_path,
				   .pid = 7, .tid = 7,	.stack_end = STACK_WHOLE };
}

/* The low byte of each offset, from the leaf to the root. */
static void assert_only_stack(const char *expected)
{
	g_autoptr(GString) offsets = g_string_new(NULL);
	const struct sample *sample = built->samples->pdata[0];

	assert_int_equal(built->samples->len, 1);
	for (const struct stack *at = sample->key.stack; at; at = at->caller)
		g_string_append_printf(offsets, "%u ", (uint8_t)at->location->offset);
	assert_string_equal(offsets->str, expected);
}

static void each_sample_is_drained_once_from_every_cpu(void **state)
{
	for (uint64_t round = 1; round <= 2 * GENERATIONS + 1; round++) {
		assert_int_equal(count_tables_generation(tables), (round - 1) % GENERATIONS);
		count(0, whole(0, 0, KERNEL_ADDRESS), round);
		count(1, whole(0, 0, KERNEL_ADDRESS + 1), 100);
		assert_int_equal(drain_into_profile(MIB), 100 + round);
	}
	assert_int_equal(drain_into_profile(MIB), 0);
	assert_int_equal(count_tables_taken(tables), 515);
	assert_int_equal(built->accounting.shown, 515);
	assert_int_equal(built->samples->len, 2);
}

static void a_table_asks_for_a_drain_past_half_and_then_grows(void **state)
{
	for (uint64_t i = 0; i <= ENTRIES / 2; i++) {
		assert_false(count_tables_need_drain(tables));
		count(0, whole(0, 0, KERNEL_ADDRESS + i), 1);
	}
	assert_true(count_tables_need_drain(tables));
	drain_into_profile(MIB);
	assert_false(count_tables_need_drain(tables));
	assert_true(variables.control.count_capacity[0] > ENTRIES);
	assert_int_equal(variables.control.path_capacity[0], ENTRIES);
}

static void a_stack_is_its_user_links_then_its_kernel_links_then_its_leaf(void **state)
{
	add_link(11, (struct path_link){ 0, { FRAME_OF_FILE(FILE_ID_VDSO, 1) } });
	add_link(12, (struct path_link){ 11, { FRAME_OF_FILE(FILE_ID_VDSO, 2), 0x7f0003 } });
	add_link(13, (struct path_link){ 0, { KERNEL_ADDRESS + 4 } });
	count(0, whole(12, 13, KERNEL_ADDRESS + 5), 3);
	drain_into_profile(MIB);
	decoder_finish(decoding);
	assert_only_stack("5 4 3 2 1 ");
	assert_int_equal(built->accounting.complete, 3);
}

static void a_path_of_an_earlier_generation_gives_no_frames(void **state)
{
	add_link(11, (struct path_link){ 0, { FRAME_OF_FILE(FILE_ID_VDSO, 1) } });
	drain_into_profile(MIB);
	count(0, whole(11, 0, KERNEL_ADDRESS), 3);
	drain_into_profile(MIB);
	decoder_finish(decoding);
	assert_only_stack("");
	assert_int_equal(tally_get(built->accounting.degraded, "no-stack"), 3);
}

static void a_cut_stack_keeps_its_frames_and_its_reason(void **state)
{
	struct count_key key = whole(0, 0, FRAME_OF_FILE(FILE_ID_VDSO, 9));

	key.stack_end = STACK_NO_UNWIND_DATA;
	count(1, key, 2);
	drain_into_profile(MIB);
	decoder_finish(decoding);
	assert_only_stack("9 ");
	assert_true(((struct sample *)built->samples->pdata[0])->key.truncated);
	assert_int_equal(tally_get(built->accounting.incomplete, "no-unwind-data"), 2);
}

static void a_profile_with_no_room_loses_detail_and_no_sample(void **state)
{
	count(0, whole(0, 0, KERNEL_ADDRESS), 2);
	count(1, whole(0, 0, KERNEL_ADDRESS + 1), 3);
	drain_into_profile(1);
	decoder_finish(decoding);
	assert_int_equal(built->accounting.shown, 5);
	assert_int_equal(tally_get(built->accounting.degraded, "no-process"), 5);
}

static void the_budget_keeps_within_any_total_that_it_accepts(void **state)
{
	for (uint64_t total = 64 * KIB; total <= 4096 * MIB; total *= 2) {
		struct budget budget;
		bool accepted = budget_divide(&budget, total, 8, 64 * KIB, true, NULL);

		assert_int_equal(accepted, total >= MIB);
		if (accepted)
			assert_in_range(budget.fixed_bytes + budget.count_table_bytes +
						budget.unwind_table_bytes + budget.symbol_bytes,
					1, total);
	}
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TABLE_TEST(each_sample_is_drained_once_from_every_cpu),
		TABLE_TEST(a_table_asks_for_a_drain_past_half_and_then_grows),
		TABLE_TEST(a_stack_is_its_user_links_then_its_kernel_links_then_its_leaf),
		TABLE_TEST(a_path_of_an_earlier_generation_gives_no_frames),
		TABLE_TEST(a_cut_stack_keeps_its_frames_and_its_reason),
		TABLE_TEST(a_profile_with_no_room_loses_detail_and_no_sample),
		cmocka_unit_test(the_budget_keeps_within_any_total_that_it_accepts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
