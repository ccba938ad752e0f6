/*
 * memory KIND KIB SECONDS: access patterns whose truth is known, over about KIB of data, for
 * SECONDS of CPU time after the set-up. KIB is a power of two.
 *
 * It prints "NAME START END" for each array, then "round_ns N", the wall time that a round took.
 * The function that does the work is called KIND. With HUGE_PAGES in the environment, it asks for
 * those.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define KERNEL __attribute__((noinline))
#define STEPS (1 << 15) /* in a round */
#define SMALL_BYTES (16 << 10)
#define MEDIUM_BYTES (256 << 10) /* it fits in any L2 */
#define BLOCK 32

struct node {
	uint64_t key;
	struct node *next;
	uint64_t payload[6];
};

struct entry {
	uint64_t key;
	struct entry *next;
	uint64_t value;
};

static size_t bytes, side, row;
static void *first, *second, *third;
static uint64_t state = 88172645463325252;
static volatile uint64_t sink;

static void *array(const char *name, size_t size)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	madvise(start, size, getenv("HUGE_PAGES") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	madvise(start, size, MADV_POPULATE_WRITE);
	printf("%s %p %p\n", name, start, start + size);
	return start;
}

static inline __attribute__((always_inline)) uint64_t shuffle(uint64_t x)
{
	x ^= x << 13;
	x ^= x >> 7;
	return x ^ x << 17;
}

/* Visits every number below count, a power of two, in an order that no prefetcher follows. */
static size_t successor(size_t i, size_t count)
{
	return (i * 6364136223846793005 + 1442695040888963407) & (count - 1);
}

static struct node *ring(const char *name, size_t size)
{
	struct node *nodes = array(name, size);
	size_t count = size / sizeof(*nodes);

	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[successor(i, count)];
	return nodes;
}

static KERNEL struct node *chase(struct node *node, long steps)
{
	while (steps--)
		node = node->next;
	return node;
}

static void chase_start(void)
{
	first = ring("nodes", bytes);
}

static void chase_round(void)
{
	first = chase(first, STEPS);
}

/* One instruction walks a large ring and a small one, for about as long. */
static void both_start(void)
{
	first = ring("large", bytes);
	second = ring("small", SMALL_BYTES);
}

static void both_round(void)
{
	first = chase(first, STEPS / 64);
	second = chase(second, STEPS * 2);
}

/* The same, in turns long enough for each to push the other's data out of the caches. */
static void turns_round(void)
{
	first = chase(first, STEPS * 8L);
	second = chase(second, STEPS * 256L);
}

static void turns_start(void)
{
	first = ring("large", bytes);
	second = ring("small", MEDIUM_BYTES);
}

static KERNEL uint64_t gups(uint64_t *table, size_t mask, uint64_t x)
{
	for (int i = 0; i < STEPS; i++) {
		x = x << 1 ^ ((int64_t)x < 0 ? 7 : 0);
		table[x & mask] ^= x;
	}
	return x;
}

static void table_start(void)
{
	first = array("table", bytes);
}

static void gups_round(void)
{
	state = shuffle(gups(first, bytes / 8 - 1, state));
}

static KERNEL void stream(double *restrict a, const double *restrict b, const double *restrict c,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		a[i] = b[i] + 3.0 * c[i];
}

static void stream_start(void)
{
	first = array("a", bytes / 2);
	second = array("b", bytes / 2);
	third = array("c", bytes / 2);
}

static void stream_round(void)
{
	stream(first, second, third, bytes / 2 / sizeof(double));
}

static inline __attribute__((always_inline)) size_t bucket_of(uint64_t key, size_t count)
{
	return key * 0x9e3779b97f4a7c15 >> 32 & (count - 1);
}

/* Four entries to a bucket, so that most misses are in the entries. */
static KERNEL uint64_t hash(struct entry **buckets, size_t count, uint64_t x)
{
	for (int i = 0; i < STEPS; i++) {
		uint64_t key = (x = shuffle(x)) & (count * 4 - 1);
		struct entry *entry = buckets[bucket_of(key, count)];

		while (entry->key != key)
			entry = entry->next;
		x += entry->value;
	}
	return x;
}

static void hash_start(void)
{
	size_t count = bytes / 128;
	struct entry **buckets = first = array("buckets", count * sizeof(struct entry *));
	struct entry *entries = array("entries", count * 4 * sizeof(*entries));

	for (size_t key = 0; key < count * 4; key++) {
		struct entry **bucket = &buckets[bucket_of(key, count)];

		entries[key] = (struct entry){ key, *bucket, key };
		*bucket = &entries[key];
	}
}

static void hash_round(void)
{
	state = hash(first, bytes / 128, state);
}

/* The step of Dijkstra's algorithm that finds the nearest vertex not yet visited. */
static KERNEL size_t dijkstra(const uint64_t *dist, const bool *visited, size_t count)
{
	uint64_t least = UINT64_MAX;
	size_t nearest = 0;

	for (size_t v = 0; v < count; v++) {
		if (visited[v])
			continue;
		if (dist[v] < least) {
			least = dist[v];
			nearest = v;
		}
	}
	return nearest;
}

static void dijkstra_start(void)
{
	uint64_t *dist = first = array("dist", bytes);

	second = array("visited", bytes / 8);
	for (size_t v = 0; v < bytes / 8; v++)
		dist[v] = state = shuffle(state);
}

static void dijkstra_round(void)
{
	((bool *)second)[dijkstra(first, second, bytes / 8)] = true;
}

/* Each multiplies some rows of a by b. */
static KERNEL void naive(const double *a, const double *b, double *c, size_t n)
{
	for (size_t j = 0; j < n; j++) {
		double sum = 0;

		for (size_t k = 0; k < n; k++)
			sum += a[k] * b[k * n + j];
		c[j] = sum;
	}
}

static KERNEL void blocked(const double *a, const double *b, double *restrict c, size_t n)
{
	for (size_t k0 = 0; k0 < n; k0 += BLOCK)
		for (size_t j0 = 0; j0 < n; j0 += BLOCK)
			for (size_t i = 0; i < BLOCK; i++)
				for (size_t k = k0; k < k0 + BLOCK; k++)
					for (size_t j = j0; j < j0 + BLOCK; j++)
						c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void matrix_start(void)
{
	/* An odd number of blocks keeps the columns from sharing a few cache sets. */
	for (side = BLOCK; (side + 2 * BLOCK) * (side + 2 * BLOCK) * 8 <= bytes;)
		side += 2 * BLOCK;
	first = array("a", side * side * 8);
	second = array("b", side * side * 8);
	third = array("c", side * side * 8);
}

static void naive_round(void)
{
	naive((double *)first + row * side, second, (double *)third + row * side, side);
	row = (row + 1) % side;
}

static void blocked_round(void)
{
	blocked((double *)first + row * side, second, (double *)third + row * side, side);
	row = (row + BLOCK) % side;
}

/* Arithmetic, with a look-up that always hits L1. */
static KERNEL uint64_t compute(const uint64_t *table, uint64_t x)
{
	uint64_t sum = 0;

	for (int i = 0; i < STEPS; i++) {
		x = shuffle(x);
		x += x / (i + 3);
		sum += table[i & 255];
	}
	return x + sum;
}

static void compute_round(void)
{
	state = compute(first, state);
}

static const struct kind {
	const char *name;
	void (*start)(void);
	void (*round)(void);
} kinds[] = {
	{ "chase", chase_start, chase_round },	   { "both", both_start, both_round },
	{ "gups", table_start, gups_round },	   { "stream", stream_start, stream_round },
	{ "hash", hash_start, hash_round },	   { "dijkstra", dijkstra_start, dijkstra_round },
	{ "naive", matrix_start, naive_round },	   { "blocked", matrix_start, blocked_round },
	{ "compute", table_start, compute_round }, { "turns", turns_start, turns_round },
};

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Reading the CPU clock is a system call, so it is done only every few milliseconds. */
static void run(const struct kind *kind, double seconds)
{
	double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
	double wall_start = seconds_of(CLOCK_MONOTONIC);
	long rounds = 0;

	do {
		double pause = seconds_of(CLOCK_MONOTONIC) + 0.005;

		for (; seconds_of(CLOCK_MONOTONIC) < pause; rounds++)
			kind->round();
	} while (seconds_of(CLOCK_THREAD_CPUTIME_ID) - start < seconds);
	sink = state;
	printf("round_ns %.0f\n",
	       (seconds_of(CLOCK_MONOTONIC) - wall_start) * 1e9 / (double)rounds);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 4 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		bytes = strtoul(argv[2], NULL, 10) << 10;
		kinds[i].start();
		fflush(stdout);
		run(&kinds[i], strtod(argv[3], NULL));
		return 0;
	}
	fprintf(stderr, "usage: memory KIND KIB SECONDS\n");
	return 2;
}
