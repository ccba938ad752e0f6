#include <fcntl.h>
#include <signal.h>

#include "fixture.h"

static void assert_holds(int root_fd, const char *path, const char *expected)
{
	autoclose int fd = safe_open(root_fd, path);
	char text[32] = "";

	assert_true(read(fd, text, sizeof(text) - 1) > 0);
	assert_string_equal(text, expected);
}

static void assert_refused(int root_fd, const char *path, int reason)
{
	assert_int_equal(safe_open(root_fd, path), -1);
	assert_int_equal(errno, reason);
}

static void links_stay_under_the_root(void **state)
{
	run("cd $T; mkdir -p root/etc; printf outside >secret; printf inside >root/secret;"
	    "ln -s /secret root/etc/absolute; ln -s ../../secret root/etc/relative;"
	    "ln -s $T/secret root/host; ln -s loop root/loop");

	autoclose int root = safe_open_directory(FOLDER, "root");

	assert_holds(root, "/etc/absolute", "inside");
	assert_holds(root, "/etc/relative", "inside");
	assert_holds(root, "../secret", "inside");
	assert_refused(root, "/host", ENOENT);
	assert_refused(root, "/loop", ELOOP);
	assert_refused(-1, "/proc/self/root/etc/passwd", ELOOP);
}

static void special_files_are_refused(void **state)
{
	run("mkfifo $T/fifo");

	assert_refused(FOLDER, "fifo", ENODEV);
	assert_refused(FOLDER, "/", ENODEV);
	assert_refused(-1, "/dev/zero", ENODEV);
	assert_refused(-1, "/proc/version", ENODEV);
	assert_refused(-1, "/sys/devices/system/cpu/online", ENODEV);
}

static void a_lease_is_not_waited_for(void **state)
{
	autoclose int holder = openat(FOLDER, "leased", O_CREAT | O_RDWR, 0600);

	signal(SIGIO, SIG_IGN);
	assert_int_equal(fcntl(holder, F_SETLEASE, F_WRLCK), 0);
	assert_refused(FOLDER, "leased", EWOULDBLOCK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(links_stay_under_the_root),
		test_in_folder(special_files_are_refused),
		test_in_folder(a_lease_is_not_waited_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
