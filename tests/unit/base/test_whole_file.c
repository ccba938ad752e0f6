#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/whole_file.h"
#include "support/test.h"

static int enter_folder(void **folder)
{
	*folder = g_dir_make_tmp(NULL, NULL);
	return chdir(*folder);
}

/* Removing the folder fails if anything else was left in it. */
static int leave_folder(void **state)
{
	g_autofree char *folder = *state;

	unlink("out");
	unlink("link");
	return chdir("/") | rmdir(folder);
}

static void assert_out_holds(const char *expected)
{
	g_autofree char *text = NULL;

	assert_true(g_file_get_contents("out", &text, NULL, NULL));
	assert_string_equal(text, expected);
}

static void nothing_appears_before_the_commit(void **state)
{
	g_autoptr(whole_file) file = whole_file_open("out", NULL);

	fputs("half", whole_file_stream(file));
	fflush(whole_file_stream(file));
	assert_int_equal(access("out", F_OK), -1);
}

static void a_replaced_file_keeps_its_mode_and_its_link(void **state)
{
	struct stat status;

	assert_true(g_file_set_contents_full("out", "old", -1, 0, 0600, NULL));
	assert_int_equal(symlink("out", "link"), 0);

	g_autoptr(whole_file) file = whole_file_open("link", NULL);

	fputs("new", whole_file_stream(file));
	assert_out_holds("old");
	assert_true(whole_file_commit(file, NULL));
	assert_out_holds("new");
	assert_int_equal(stat("out", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void a_part_that_does_not_fit_is_taken_back(void **state)
{
	g_autoptr(whole_file) file = whole_file_open("out", NULL);
	struct rlimit usual;

	fputs("one\n", whole_file_stream(file));
	assert_true(whole_file_commit(file, NULL));
	fputs("two\n", whole_file_stream(file));
	assert_true(whole_file_commit(file, NULL));

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 10, usual.rlim_max });
	fputs("three\n", whole_file_stream(file));

	bool committed = whole_file_commit(file, NULL);

	setrlimit(RLIMIT_FSIZE, &usual);
	assert_false(committed);
	assert_out_holds("one\ntwo\n");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(nothing_appears_before_the_commit),
		IN_FOLDER(a_replaced_file_keeps_its_mode_and_its_link),
		IN_FOLDER(a_part_that_does_not_fit_is_taken_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
