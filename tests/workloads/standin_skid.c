/*
 * Has the stand-in PMU report precise IPs away from where its interrupts land, in a program without
 * frame pointers. Under main, sort_pair, qsort and compare, each of these takes ROWS samples:
 *
 *   skid_past_return     the IP is in touch_data, which has returned to wait_in_user
 *   skid_into_kernel     the IP is in wait_in_kernel, which is now in a system call
 *   skid_out_of_kernel   the IP is the kernel address given as the argument; user code is running
 *   skid_without_trace   the IP is in long_gone, of which the stack knows nothing
 *
 * touch_data has no stack frame and the waiting functions have large ones, so unwinding from the
 * precise IP with the interrupt's stack pointer finds no true caller.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../vm/standin/feed.h"

#define ROWS 200
#define L2_HIT 0x10468100442

static volatile int done;
static uint64_t kernel_ip;

static int touch_data(void)
{
	return done;
}

static int long_gone(void)
{
	return -done;
}

static int feed(uint64_t ip, enum standin_mode mode)
{
	static struct standin_row rows[ROWS];

	for (int i = 0; i < ROWS; i++)
		rows[i] = (struct standin_row){ ip, (uintptr_t)&done, L2_HIT, 14 };
	done = STANDIN_HELD;
	return standin_feed(rows, ROWS, mode, &done);
}

static void wait_in_user(void)
{
	volatile char frame[400] = { 0 };

	frame[0] = touch_data();
	done = 0;
	while (!done)
		frame[0]++;
}

static void wait_in_kernel(void)
{
	volatile char frame[800] = { 0 };

	done = 0;
	while (!done)
		frame[0] += syscall(SYS_getppid);
}

static void skid_past_return(void)
{
	int fd = feed((uintptr_t)touch_data, STANDIN_IN_USER);

	wait_in_user();
	close(fd);
}

static void skid_into_kernel(void)
{
	int fd = feed((uintptr_t)wait_in_kernel, STANDIN_IN_KERNEL);

	wait_in_kernel();
	close(fd);
}

static void skid_out_of_kernel(void)
{
	int fd = feed(kernel_ip, STANDIN_IN_USER);

	wait_in_user();
	close(fd);
}

static void skid_without_trace(void)
{
	int fd = feed((uintptr_t)long_gone, STANDIN_IN_USER);

	wait_in_user();
	close(fd);
}

static int compare(const void *left, const void *right)
{
	skid_past_return();
	skid_into_kernel();
	skid_out_of_kernel();
	skid_without_trace();
	return 0;
}

static void sort_pair(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: standin_skid KERNEL_ADDRESS");
	kernel_ip = strtoull(argv[1], NULL, 16);
	sort_pair();
	return 0;
}
