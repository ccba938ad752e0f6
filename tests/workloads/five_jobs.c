/*
 * five_jobs TABLE ROUNDS [PARSE_PERCENT [ALL_PERCENT]]: a fixed amount of work in five functions,
 * each bound by something else. `parse` has about a third of the time, and `lookup` waits for DRAM.
 * five_jobs TABLE neighbour: streams through memory and rests, each for a random while, for ever.
 * TABLE is any file of 128 MiB.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define JOB __attribute__((noinline)) uint64_t
#define TABLE_WORDS (1UL << 24)
#define TABLE_BYTES (TABLE_WORDS * sizeof(uint64_t))
#define SMALL_WORDS (1UL << 14)
#define MULTIPLIER 6364136223846793005UL

static const uint64_t *table;
static uint64_t small[SMALL_WORDS];

/* Branches that cannot be predicted. */
JOB parse(uint64_t value, long steps)
{
	while (steps-- > 0) {
		value = value * MULTIPLIER + 1;
		if (value >> 63)
			__asm__ volatile("");
	}
	return value;
}

/* A chain of multiplications. */
JOB hash(uint64_t value, long steps)
{
	while (steps-- > 0)
		value = (value ^ value >> 29) * MULTIPLIER + 1;
	return value;
}

/* A chain of loads from DRAM. */
JOB lookup(uint64_t value, long steps)
{
	while (steps-- > 0)
		value = (value + table[(value >> 32) % TABLE_WORDS]) * MULTIPLIER + 1;
	return value;
}

/* A chain of loads and stores in the near caches. */
JOB count(uint64_t value, long steps)
{
	while (steps-- > 0)
		value = (value + small[(value >> 32) % SMALL_WORDS]++) * MULTIPLIER + 1;
	return value;
}

/* Divisions. */
JOB emit(uint64_t value, long steps)
{
	while (steps-- > 0)
		value = value * MULTIPLIER + value / ((value >> 40) + 3) + 1;
	return value;
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static _Noreturn void come_and_go(void)
{
	static char copy[TABLE_BYTES / 2];

	for (;;) {
		for (double rest = seconds_now() + 0.2 + 2 * drand48(); seconds_now() < rest;) {
			memcpy(copy, (const char *)table + random() % 2 * sizeof(copy),
			       sizeof(copy));
			__asm__ volatile("" : : "r"(copy) : "memory");
		}
		usleep(200000 + 2000000 * drand48());
	}
}

int main(int argc, char **argv)
{
	int fd = argc > 2 ? open(argv[1], O_RDONLY) : -1;

	if (fd < 0 || lseek(fd, 0, SEEK_END) < (off_t)TABLE_BYTES)
		return 2;

	long parse_percent = argc > 3 ? strtol(argv[3], NULL, 10) : 100;
	long percent = argc > 4 ? strtol(argv[4], NULL, 10) : 100;
	uint64_t value = 1;

	table = mmap(NULL, TABLE_BYTES, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (table == MAP_FAILED)
		return 1;
	if (strcmp(argv[2], "neighbour") == 0)
		come_and_go();
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		/* Uneven rounds cannot fall into step with the timer. */
		long size = (5 + random() % 11) * percent;

		value = parse(value, size * parse_percent * 90 / 100);
		value = hash(value, size * 80);
		value = lookup(value, size);
		value = count(value, size * 30);
		value = emit(value, size * 20);
	}
	return value == 0;
}
