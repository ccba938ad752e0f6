#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "capture/files/expected_runtimes.h"
#include "runtimes/kinds.h"
#include "support/test.h"

static const char *const programs[][2] = {
	{ "python3.12", "" },
	{ "java", "" },
	{ "node", "" },
	{ "node_exporter", "" },
	{ "libpython3.11.so.1.0", "code" },
	{ "tool", "#!/usr/bin/env  node\r\npython3.12\n" },
	{ "text", "node\n" },
};

static int enter_folder(void **state)
{
	*state = g_dir_make_tmp(NULL, NULL);
	g_setenv("PATH", *state, true);
	assert_int_equal(g_chdir(*state), 0);
	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		g_file_set_contents_full(programs[i][0], programs[i][1], -1, 0, 0700, NULL);
	return symlink("python3.12", "link");
}

static int remove_folder(void **state)
{
	g_autofree char *folder = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		g_unlink(programs[i][0]);
	g_unlink("link");
	return g_rmdir(folder);
}

static uint32_t expected_of(const char *command, int pid)
{
	g_auto(GStrv) words = g_strsplit(command, " ", -1);
	struct target target;

	target_init(&target);
	target.command = words;
	if (pid)
		g_array_append_val(target.pids, pid);

	uint32_t kinds = expected_runtimes(&target);

	target_deinit(&target);
	return kinds;
}

static void a_command_is_followed_through_links_wrappers_and_scripts(void **state)
{
	assert_int_equal(expected_of("python3.12 app.py", 0), 1 << RUNTIME_PYTHON);
	assert_int_equal(expected_of("./link", 0), 1 << RUNTIME_PYTHON);
	assert_int_equal(expected_of("nice -n 5 java Main", 0), 1 << RUNTIME_HOTSPOT);
	assert_int_equal(expected_of("tool", 0), 1 << RUNTIME_V8);
	assert_int_equal(expected_of("node_exporter text python2 /", 0), 0);
	assert_int_equal(expected_of("chroot jail /opt/only-there/java Main", 0),
			 1 << RUNTIME_HOTSPOT);
}

static void a_process_is_known_by_the_code_that_it_maps(void **state)
{
	autoclose int fd = open("libpython3.11.so.1.0", O_RDONLY | O_CLOEXEC);

	/* Beside a process, the command only sets the duration. */
	assert_int_equal(expected_of("java", getpid()), 0);

	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	assert_int_equal(expected_of("java", getpid()), 1 << RUNTIME_PYTHON);
	munmap(code, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_is_followed_through_links_wrappers_and_scripts),
		cmocka_unit_test(a_process_is_known_by_the_code_that_it_maps),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
