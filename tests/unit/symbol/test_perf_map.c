#include <fcntl.h>

#include "base/quantity.h"
#include "symbol/perf_map.h"
#include "unit/elf/fixture.h"

#define MAP "$T/tmp/perf-7.map"

static struct perf_map *create(int root_fd)
{
	run("mkdir -p $T/tmp");
	return perf_map_create(root_fd, 7, getuid());
}

static void assert_names(struct perf_map *map, uint64_t address, const char *expected)
{
	g_autofree char *name = NULL;

	assert_int_equal(perf_map_name(map, &address, 1, &name), PERF_MAP_READ);
	assert_string_equal(name ?: "", expected);
}

static void assert_state(struct perf_map *map, enum perf_map_state expected)
{
	char *name;

	assert_int_equal(perf_map_name(map, &(uint64_t){ 0x100 }, 1, &name), expected);
	assert_null(name);
}

static void lines_are_read_as_they_are_really_written(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);

	run("printf '\\xef\\xbb\\xbf100 10 marked\\r\\n\\r\\nA title\\n0x00200 0X1F long A.f(int, "
	    "int)\\n"
	    "  3A0\\t10\\ttabs  \\n400 0 empty\\n500 10\\n-600 10 negative\\n700 10 unended' "
	    ">" MAP);
	assert_names(map, 0x100, "marked");
	assert_names(map, 0x21e, "long A.f(int, int)");
	assert_names(map, 0x21f, "");
	assert_names(map, 0x3a0, "tabs");
	assert_names(map, 0x400, "");
	assert_names(map, 0x500, "");
	assert_names(map, -0x600, "");
	assert_names(map, 0x700, "unended");
}

static void the_file_may_appear_grow_be_rewritten_and_go(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);

	assert_state(map, PERF_MAP_ABSENT);
	run("printf '100 100 first\\n300 1' >" MAP);
	assert_names(map, 0x150, "first");
	run("printf '0 second\\n140 20 third\\n' >>" MAP);
	assert_names(map, 0x30f, "second");
	assert_names(map, 0x150, "third");
	assert_names(map, 0x160, "first");
	run("printf '900 10 a longer file, written over the first one\\n' >" MAP);
	assert_names(map, 0x150, "");
	run("echo '900 10 moved' >$T/new; mv $T/new " MAP);
	assert_names(map, 0x900, "moved");
	run("echo 'a00 10 last' >>" MAP "; rm " MAP);
	perf_map_trim(map);
	assert_names(map, 0xa00, "last");
}

static void later_entries_win_however_the_text_arrives(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);
	autoclose int fd = openat(FOLDER, "tmp/perf-7.map", O_CREAT | O_WRONLY, 0600);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int owners[4096] = { 0 };
	uint64_t addresses[G_N_ELEMENTS(owners)];
	char *names[G_N_ELEMENTS(owners)];

	for (size_t i = 0; i < G_N_ELEMENTS(owners); i++)
		addresses[i] = i;
	for (int entry = 1; entry <= 6000; entry++) {
		int start = g_rand_int_range(random, 0, 4000),
		    size = g_rand_int_range(random, 1, 90);
		g_autofree char *line =
			g_strdup_printf("%x %x %0*d\n", start, size, size * 3, entry);
		int cut = g_rand_int_range(random, 0, strlen(line));
		bool looks = entry < 10 || !g_rand_int_range(random, 0, 300);

		dprintf(fd, "%.*s", cut, line);
		if (looks)
			perf_map_name(map, addresses, 0, names);
		dprintf(fd, "%s", line + cut);
		for (int i = start; i < start + size; i++)
			owners[i] = entry;
		if (!looks)
			continue;
		perf_map_name(map, addresses, G_N_ELEMENTS(owners), names);
		for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
			assert_int_equal(strtol(names[i] ?: "0", NULL, 10), owners[i]);
			g_free(names[i]);
		}
	}
}

static void size_is_bounded(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);
	g_autofree char *name = NULL;

	run("{ echo '1 1 oldest'; yes '2 1 filler' | head -n 1100000; echo '3 1 newest'; } >" MAP);
	assert_names(map, 1, "");
	assert_names(map, 3, "newest");
	assert_in_range(perf_map_bytes(map), 1, 16 * MIB);
	run("{ printf '4 1 %%0200000d\\n' 0; echo '5 1 after'; } >" MAP);
	assert_names(map, 5, "after");
	perf_map_name(map, &(uint64_t){ 4 }, 1, &name);
	assert_in_range(strlen(name), 8000, 8 * KIB);
	run("truncate -s 1T " MAP);
	assert_state(map, PERF_MAP_REFUSED);
}

static void hostile_files_are_refused(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);

	run("mkfifo " MAP);
	assert_state(map, PERF_MAP_REFUSED);
	run("echo '100 10 outside' >$T/outside; ln -sf $T/outside " MAP);
	assert_state(map, PERF_MAP_ABSENT);
	run("ln -sf ../outside " MAP);
	assert_state(map, PERF_MAP_ABSENT);
}

static void a_stale_map_is_ignored(void **state)
{
	g_autoptr(perf_map) map = create(FOLDER);

	run("echo '100 10 stale' >" MAP "; touch -d '1 hour ago' " MAP);
	perf_map_ignore_older(map, (g_get_real_time() - 60 * G_USEC_PER_SEC) * 1000);
	assert_state(map, PERF_MAP_ABSENT);
	run("echo '100 10 fresh' >" MAP);
	assert_names(map, 0x100, "fresh");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(lines_are_read_as_they_are_really_written),
		test_in_folder(the_file_may_appear_grow_be_rewritten_and_go),
		test_in_folder(later_entries_win_however_the_text_arrives),
		test_in_folder(size_is_bounded),
		test_in_folder(hostile_files_are_refused),
		test_in_folder(a_stale_map_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
