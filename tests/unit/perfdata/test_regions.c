#include "input/perfdata/regions.h"
#include "support/test.h"

#define ADDRESSES 200
#define PROCESSES 6

/* The truth is a plain array: for each address its offset in the file, or 0. */
static void forks_and_mappings_agree_with_an_array(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t truth[PROCESSES][ADDRESSES] = {};
	struct regions *all[PROCESSES];
	size_t nodes = 0;

	for (int i = 0; i < PROCESSES; i++)
		all[i] = regions_create(&nodes);
	for (uint64_t step = 1; step < 2000; step++) {
		int one = g_rand_int_range(random, 0, PROCESSES), parent = (one + 1) % PROCESSES;
		uint64_t start = g_rand_int_range(random, 0, ADDRESSES - 20);
		struct region region = { start, start + g_rand_int_range(random, 1, 20),
					 step << 8 };

		if (step % 7 == 0) {
			regions_destroy(all[one]);
			all[one] = regions_copy(all[parent]);
			memcpy(truth[one], truth[parent], sizeof(truth[one]));
		}
		regions_add(all[one], &region);
		for (uint64_t at = start; at < region.end; at++)
			truth[one][at] = region.file_offset + at - start;
		for (int i = 0; i < PROCESSES; i++) {
			for (uint64_t at = 0; at < ADDRESSES; at++) {
				const struct region *found = regions_find(all[i], at);

				assert_int_equal(found ? found->file_offset + at - found->start : 0,
						 truth[i][at]);
			}
		}
	}
	for (int i = 0; i < PROCESSES; i++)
		regions_destroy(all[i]);
	assert_int_equal(nodes, 0);
}

static void a_change_after_a_fork_copies_few_nodes(void **state)
{
	size_t nodes = 0;
	struct regions *parent = regions_create(&nodes);

	for (uint64_t i = 0; i < 20000; i++)
		regions_add(parent, &(struct region){ 2 * i, 2 * i + 1 });
	assert_int_equal(nodes, 20000);

	struct regions *child = regions_copy(parent);

	regions_add(child, &(struct region){ 20001, 20002 });
	assert_in_range(nodes, 20001, 20200);
	regions_destroy(child);
	regions_destroy(parent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forks_and_mappings_agree_with_an_array),
		cmocka_unit_test(a_change_after_a_fork_copies_few_nodes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
