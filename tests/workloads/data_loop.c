/* Usage: data_loop malloc|mmap|getppid COUNT   Prints the nanoseconds of CPU that one round takes.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define HELD 4000
#define MAPPING_BYTES (1 << 20)

static void allocate(long round)
{
	static void *volatile held[HELD];

	free(held[round % HELD]);
	held[round % HELD] = malloc(16 + round % 97 * 8);
}

static void map(long round)
{
	munmap(mmap(NULL, MAPPING_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	       MAPPING_BYTES);
}

static void call(long round)
{
	getppid();
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: data_loop malloc|mmap|getppid COUNT");

	void (*step)(long) = strcmp(argv[1], "malloc") == 0 ? allocate
			     : strcmp(argv[1], "mmap") == 0 ? map
							    : call;
	long count = strtol(argv[2], NULL, 10);
	double start = cpu_ns();

	for (long round = 0; round < count; round++)
		step(round);
	printf("%.1f\n", (cpu_ns() - start) / count);
	return 0;
}
