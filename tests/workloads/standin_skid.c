/*
 * Has the stand-in PMU report precise IPs that are far from where its interrupts land, in a program
 * without frame pointers. Each path takes ROWS samples:
 *
 *   main, sort_pair, qsort, compare, ...
 *     skid_in_user, wait_in_user           the IP is in touch_data; the interrupt is in user code
 *     skid_into_kernel, wait_in_kernel     the IP is in touch_data; the interrupt is in a system
 * call skid_out_of_kernel, wait_in_user     the IP is the kernel address given as the argument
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

static int feed(uint64_t ip, enum standin_mode mode)
{
	static struct standin_row rows[ROWS];

	for (int i = 0; i < ROWS; i++)
		rows[i] = (struct standin_row){ ip, (uintptr_t)&done, L2_HIT, 14 };
	return standin_feed(rows, ROWS, mode, &done);
}

static void wait_in_user(void)
{
	volatile char frame[400] = { 0 };

	while (!done)
		frame[0]++;
}

static void wait_in_kernel(void)
{
	volatile char frame[800] = { 0 };

	while (!done)
		frame[0] += syscall(SYS_getppid);
}

static void skid_in_user(void)
{
	int fd = feed((uintptr_t)touch_data, STANDIN_IN_USER);

	wait_in_user();
	close(fd);
}

static void skid_into_kernel(void)
{
	int fd = feed((uintptr_t)touch_data, STANDIN_IN_KERNEL);

	wait_in_kernel();
	close(fd);
}

static void skid_out_of_kernel(void)
{
	int fd = feed(kernel_ip, STANDIN_IN_USER);

	wait_in_user();
	close(fd);
}

static int compare(const void *left, const void *right)
{
	skid_in_user();
	skid_into_kernel();
	skid_out_of_kernel();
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
