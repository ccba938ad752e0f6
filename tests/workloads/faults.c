/*
 * Programs with one planted memory fault each, the same after its remedy, and innocent twins.
 * Usage: faults NAME SECONDS. It works for that much CPU time in each thread, and prints the
 * nanoseconds that one unit of work took.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define WORK static __attribute__((noinline))
#define ITEMS (1L << 21)
#define TURNS (1L << 16)
#define SIDE 4000
#define BLOCK 32
#define TABLE_WORDS (1L << 25)
#define HUGE_PAGE_BYTES (2L << 20)

static double seconds;
static volatile long sink;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Calls `round`, which returns its units of work, until the time is up. Gives ns for each. */
static double repeat(long (*round)(void *data), void *data, double duration)
{
	double start = cpu_seconds(), units = 0;

	do
		units += (double)round(data);
	while (cpu_seconds() < start + duration);
	return (cpu_seconds() - start) * 1e9 / units;
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005UL + 1442695040888963407UL;
	return *state >> 33;
}

static void *allocate(size_t bytes, int advice)
{
	void *memory = aligned_alloc(HUGE_PAGE_BYTES, bytes + -bytes % HUGE_PAGE_BYTES);

	if (!memory)
		abort();
	madvise(memory, bytes, advice);
	return memset(memory, 0, bytes);
}

/* Two threads */

static struct {
	_Alignas(128) atomic_long produced;
	atomic_long consumed;
	_Alignas(128) atomic_long apart;
} counters;

static struct {
	_Alignas(128) volatile long limit;
	volatile long hits;
} settings;

/* Unrolled, so that a sample comes after an access wherever the CPU takes its interrupts. */
WORK long count(void *counter)
{
#pragma GCC unroll 16
	for (long i = 0; i < TURNS; i++)
		atomic_fetch_add_explicit((atomic_long *)counter, 1, memory_order_relaxed);
	return TURNS;
}

WORK long look(void *word)
{
	long sum = 0;

	for (long i = 0; i < TURNS; i++)
		sum += *(volatile long *)word;
	return TURNS + (sum == 1);
}

WORK long bump(void *word)
{
	for (long i = 0; i < TURNS; i++)
		++*(volatile long *)word;
	return TURNS;
}

/* Moves to the n-th of the CPUs that the process may use, counting round. */
static void move_to(int n)
{
	static cpu_set_t allowed;
	cpu_set_t one = {};

	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	n %= CPU_COUNT(&allowed);
	for (int cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &allowed) && n-- == 0)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

struct job {
	long (*round)(void *data);
	volatile void *data;
	int cpu;
	double duration, ns;
};

static void *run_job(void *argument)
{
	struct job *job = argument;

	move_to(job->cpu);
	job->ns = repeat(job->round, (void *)job->data, job->duration);
	return NULL;
}

static double together(struct job one, struct job other)
{
	pthread_t thread;

	move_to(0);
	one.duration = other.duration = seconds;
	other.cpu = 1;
	pthread_create(&thread, NULL, run_job, &other);
	run_job(&one);
	pthread_join(thread, NULL);
	return (one.ns + other.ns) / 2;
}

static double neighbours(void)
{
	return together((struct job){ count, &counters.produced },
			(struct job){ count, &counters.consumed });
}

static double one_counter(void)
{
	return together((struct job){ count, &counters.produced },
			(struct job){ count, &counters.produced });
}

static double padded(void)
{
	return together((struct job){ count, &counters.produced },
			(struct job){ count, &counters.apart });
}

static double reader_and_writer(void)
{
	return together((struct job){ look, &settings.limit },
			(struct job){ bump, &settings.hits });
}

static double read_only(void)
{
	return together((struct job){ look, &settings.limit },
			(struct job){ look, &settings.hits });
}

/* One thread uses both counters, each from another CPU. */
static double migrating(void)
{
	struct job job = { count, .duration = seconds / 100 };

	for (; job.cpu < 100; job.cpu++) {
		job.data = job.cpu % 2 ? &counters.produced : &counters.consumed;
		run_job(&job);
	}
	return job.ns;
}

/* The same, by a new thread each time. */
static double in_turns(void)
{
	struct job job = { count, .duration = seconds / 100 };
	pthread_t thread;

	for (move_to(0); job.cpu < 100; job.cpu++) {
		job.data = job.cpu % 2 ? &counters.produced : &counters.consumed;
		pthread_create(&thread, NULL, run_job, &job);
		pthread_join(thread, NULL);
	}
	return job.ns;
}

/* Lists and pointers */

struct node {
	struct node *next;
	long value;
};

static struct node **make_nodes(int shuffled)
{
	struct node **nodes = allocate(ITEMS * sizeof(*nodes), MADV_NORMAL);
	uint64_t state = 1;

	for (long i = 0; i < ITEMS; i++)
		nodes[i] = calloc(1, sizeof(struct node));
	for (long i = ITEMS - 1; shuffled && i > 0; i--) {
		long other = (long)next_random(&state) % i;
		struct node *kept = nodes[i];

		nodes[i] = nodes[other];
		nodes[other] = kept;
	}
	return nodes;
}

WORK long sum_list(void *head)
{
	long sum = 0;

	for (const struct node *node = head; node; node = node->next)
		sum += node->value;
	sink = sum;
	return ITEMS;
}

static double scattered_list(void)
{
	struct node **nodes = make_nodes(1);

	for (long i = 1; i < ITEMS; i++)
		nodes[i - 1]->next = nodes[i];
	return repeat(sum_list, nodes[0], seconds);
}

WORK long sum_pointed(void *data)
{
	struct node **nodes = data;
	long sum = 0;

	for (long i = 0; i < ITEMS; i++)
		sum += nodes[i]->value;
	sink = sum;
	return ITEMS;
}

static double scattered_pointers(void)
{
	return repeat(sum_pointed, make_nodes(1), seconds);
}

WORK long sum_values(void *data)
{
	const long *values = data;
	long sum = 0;

	for (long i = 0; i < ITEMS; i++)
		sum += values[i];
	sink = sum;
	return ITEMS;
}

static double plain_array(void)
{
	return repeat(sum_values, allocate(ITEMS * sizeof(long), MADV_NORMAL), seconds);
}

/* Arrays */

struct particle {
	long mass;
	char history[120];
};

WORK long sum_masses(void *data)
{
	const struct particle *particles = data;
	long sum = 0;

	for (long i = 0; i < ITEMS; i++)
		sum += particles[i].mass;
	sink = sum;
	return ITEMS;
}

static double fat_struct(void)
{
	return repeat(sum_masses, allocate(ITEMS * sizeof(struct particle), MADV_NORMAL), seconds);
}

#define TALL (1L << 19)
#define WIDE 128

WORK long sum_columns(void *data)
{
	const int(*grid)[WIDE] = data;
	long sum = 0;

	for (long column = 0; column < WIDE; column++)
		for (long row = 0; row < TALL; row++)
			sum += grid[row][column];
	sink = sum;
	return TALL * WIDE;
}

WORK long sum_rows(void *data)
{
	const int(*grid)[WIDE] = data;
	long sum = 0;

	for (long row = 0; row < TALL; row++)
		for (long column = 0; column < WIDE; column++)
			sum += grid[row][column];
	sink = sum;
	return TALL * WIDE;
}

static double by_columns(void)
{
	return repeat(sum_columns, allocate(TALL * WIDE * sizeof(int), MADV_NORMAL), seconds);
}

static double by_rows(void)
{
	return repeat(sum_rows, allocate(TALL * WIDE * sizeof(int), MADV_NORMAL), seconds);
}

struct lookups {
	long *table;
	uint32_t *keys;
};

WORK long look_up(void *data)
{
	const struct lookups *lookups = data;
	const long *table = lookups->table;
	long sum = 0;

	for (long i = 0; i < ITEMS; i++)
		sum += table[lookups->keys[i]];
	sink = sum;
	return ITEMS;
}

static double look_up_keys(int sorted, long words, int advice)
{
	struct lookups lookups = { allocate(words * sizeof(long), advice),
				   allocate(ITEMS * sizeof(uint32_t), MADV_NORMAL) };
	uint64_t state = 1;

	for (long i = 0; i < ITEMS; i++)
		lookups.keys[i] = sorted ? i * words / ITEMS : (long)next_random(&state) % words;
	return repeat(look_up, &lookups, seconds);
}

static double random_keys(void)
{
	return look_up_keys(0, TABLE_WORDS / 4, MADV_HUGEPAGE);
}

static double sorted_keys(void)
{
	return look_up_keys(1, TABLE_WORDS / 4, MADV_HUGEPAGE);
}

/* Arithmetic */

WORK long mix(void *state)
{
	uint64_t value = *(uint64_t *)state;

	for (long i = 0; i < TURNS; i++)
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9UL + 1;
	*(uint64_t *)state = value;
	return TURNS;
}

static double compute(void)
{
	return repeat(mix, &(uint64_t){ 1 }, seconds);
}

struct product {
	double (*a)[SIDE], (*b)[SIDE], (*c)[SIDE];
	long done; /* blocks or rows */
};

/* These two do one block of the product, with the inner loop along a row of b or down a column. */
WORK long multiply_along(void *data)
{
	struct product *product = data;
	long blocks = SIDE / BLOCK, done = product->done++;
	long top = done / blocks % blocks * BLOCK, left = done % blocks * BLOCK;
	double(*restrict a)[SIDE] = product->a, (*restrict b)[SIDE] = product->b;
	double(*restrict c)[SIDE] = product->c;

	for (long first = 0; first < SIDE; first += BLOCK)
		for (long i = top; i < top + BLOCK; i++)
			for (long k = first; k < first + BLOCK; k++)
				for (long j = left; j < left + BLOCK; j++)
					c[i][j] += a[i][k] * b[k][j];
	return (long)SIDE * BLOCK * BLOCK;
}

static inline void add_row_by_column(struct product *product, long i, long j, long first, long end)
{
	double(*a)[SIDE] = product->a, (*b)[SIDE] = product->b, sum = 0;

	for (long k = first; k < end; k++)
		sum += a[i][k] * b[k][j];
	product->c[i][j] += sum;
}

WORK long multiply_down(void *data)
{
	struct product *product = data;
	long blocks = SIDE / BLOCK, done = product->done++;
	long top = done / blocks % blocks * BLOCK, left = done % blocks * BLOCK;

	for (long first = 0; first < SIDE; first += BLOCK)
		for (long i = top; i < top + BLOCK; i++)
			for (long j = left; j < left + BLOCK; j++)
				add_row_by_column(product, i, j, first, first + BLOCK);
	return (long)SIDE * BLOCK * BLOCK;
}

/* One row of the product, with no blocks. */
WORK long multiply_row(void *data)
{
	struct product *product = data;
	long i = product->done++ % SIDE;

	for (long j = 0; j < SIDE; j++)
		add_row_by_column(product, i, j, 0, SIDE);
	return (long)SIDE * SIDE;
}

static double multiply_by(long (*round)(void *product))
{
	size_t bytes = sizeof(double) * SIDE * SIDE;
	struct product product = { allocate(bytes, MADV_NORMAL), allocate(bytes, MADV_NORMAL),
				   allocate(bytes, MADV_NORMAL) };

	return repeat(round, &product, seconds);
}

static double unblocked(void)
{
	return multiply_by(multiply_row);
}

static double blocked(void)
{
	return multiply_by(multiply_along);
}

static double blocked_down(void)
{
	return multiply_by(multiply_down);
}

#define CASE(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		double (*run)(void);
	} cases[] = {
		CASE(neighbours),  CASE(one_counter),	 CASE(reader_and_writer),
		CASE(padded),	   CASE(read_only),	 CASE(migrating),
		CASE(in_turns),	   CASE(scattered_list), CASE(scattered_pointers),
		CASE(plain_array), CASE(fat_struct),	 CASE(by_columns),
		CASE(by_rows),	   CASE(random_keys),	 CASE(sorted_keys),
		CASE(compute),	   CASE(blocked),	 CASE(blocked_down),
		CASE(unblocked),
	};

	for (size_t i = 0; argc == 3 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		seconds = strtod(argv[2], NULL);
		printf("%.3f\n", cases[i].run());
		return 0;
	}
	fputs("usage: faults NAME SECONDS\n", stderr);
	return 2;
}
