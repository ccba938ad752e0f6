/*
 * spe_feed [-u] [-s] [-m COUNT] [-t TIMES] [-w FILE] CORE <spe_accesses.csv
 *
 * Has the stand-in for SPE sample each kind of operation, TIMES as often as the table says, in
 * read_table and on `table`. Then two threads falsely share `counters`.
 *   -u  goes on when no event is watching, instead of waiting for one
 *   -s  scatters the accesses over the lines of an anonymous mapping
 *   -m  first makes so many mappings
 *   -w  starts once FILE exists, and prints a line before that
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kinds.h"

#define BATCH 256
#define SCATTERED_BYTES (1UL << 30)
#define SHARED_ACCESSES 100

long table[4096];
struct counters {
	long left, right;
} counters __attribute__((aligned(128)));

static struct kind kinds[MOST_KINDS];
static size_t kind_count;
static bool waits = true;
static int fd;

__attribute__((noinline)) long read_table(size_t index)
{
	return table[index];
}

__attribute__((noinline)) void bump(long *counter)
{
	++*counter;
}

static void carry_out(const struct spe_row *rows, size_t count)
{
	while (count) {
		ssize_t done = write(fd, rows, count * sizeof(*rows));

		if (done < 0)
			err(1, "cannot feed the stand-in");
		rows += done / sizeof(*rows);
		count -= done / sizeof(*rows);
		if (count && !waits)
			return;
		if (count)
			usleep(10000);
	}
}

/* Addresses go up by `step`, within `size` bytes. */
static void repeat(struct spe_row row, size_t count, const void *data, size_t step, size_t size)
{
	struct spe_row rows[BATCH];

	for (size_t done = 0; done < count;) {
		size_t batch = 0;

		for (; batch < BATCH && done < count; batch++, done++) {
			rows[batch] = row;
			rows[batch].address = (uintptr_t)data + done * step % size;
			rows[batch].latency += done % 4;
		}
		carry_out(rows, batch);
	}
}

static void *share(void *counter)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(counter == &counters.right, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	for (size_t i = 0; i < kind_count; i++) {
		struct spe_row row = kinds[i].row;

		row.pc = (uintptr_t)bump;
		if (!strcmp(kinds[i].op, "store") || !strcmp(kinds[i].level, "peer"))
			repeat(row, SHARED_ACCESSES, counter, 0, 1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *gate = NULL;
	void *data = table;
	size_t times = 1, size = sizeof(table);
	pthread_t threads[2];

	for (int option; (option = getopt(argc, argv, "usm:t:w:")) != -1;) {
		waits &= option != 'u';
		size = option == 's' ? SCATTERED_BYTES : size;
		times = option == 't' ? strtoul(optarg, NULL, 10) : times;
		for (long i = option == 'm' ? strtol(optarg, NULL, 10) : 0; i > 0; i--)
			if (mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
				err(1, "cannot map a page");
		gate = option == 'w' ? optarg : gate;
	}
	kind_count = read_kinds(argv[optind] ?: "", kinds);
	if (size == SCATTERED_BYTES)
		data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	fd = open("/proc/standin-spe/operations", O_WRONLY);
	if (gate)
		dprintf(STDOUT_FILENO, "ready\n");
	while (gate && access(gate, F_OK) != 0)
		usleep(50000);
	for (size_t i = 0; i < kind_count; i++) {
		struct spe_row row = kinds[i].row;

		row.pc = (uintptr_t)read_table;
		repeat(row, kinds[i].count * times, data, 4160, size);
	}
	pthread_create(&threads[0], NULL, share, &counters.left);
	pthread_create(&threads[1], NULL, share, &counters.right);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
