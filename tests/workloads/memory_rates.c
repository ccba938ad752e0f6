/*
 * What tests/bench/memory_rates.sh samples. KIB is a power of two, from 2048 up.
 * KIND is one of memory.c's, or:
 *   shares   walks two large rings, 3:1, and a small one
 *   faults   touches fresh pages of two arrays, 3:1
 *
 * memory_rates truth KIND KIB SECONDS: at the end prints "time_share PERCENT", which is the first
 * array's share of the time in both, by our own clock. Its share of the accesses is exactly 75%.
 *
 * memory_rates turns KIND KIB SECONDS: switches its parent's perf events on and off, in turns of
 * about 10 ms. Both sides then have the same pages and the same neighbours, which two processes do
 * not. It prints "events COUNT", and for each pair of turns "ratio R", the time on over the time
 * off.
 */
#include "borrowed_events.h"

#define main memory_main
#include "memory.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

#define TURN_SECONDS 0.01
#define PAGE 4096
#define SLICE_BYTES (1 << 20)

static double first_seconds, second_seconds;
static struct borrowed_events events;

static double cpu_seconds(void)
{
	return seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

/* Rounds of uneven length keep in step with no sampling rate. */
static size_t uneven(size_t most)
{
	state = shuffle(state);
	return 1 + state % most;
}

#define WALK(name, position)                                                                       \
	static KERNEL void name(size_t steps)                                                      \
	{                                                                                          \
		struct node *node = position;                                                      \
		while (steps--)                                                                    \
			node = node->next;                                                         \
		(position) = node;                                                                 \
	}

WALK(walk_first, first)
WALK(walk_second, second)
WALK(walk_small, third)

static void shares_start(void)
{
	first = ring("first", bytes);
	second = ring("second", bytes);
	third = ring("small", SMALL_BYTES);
}

static void shares_round(void)
{
	size_t steps = uneven(2000);
	double start = cpu_seconds();

	walk_first(3 * steps);

	double middle = cpu_seconds();

	walk_second(steps);
	second_seconds += cpu_seconds() - middle;
	first_seconds += middle - start;
	walk_small(200 * steps);
}

static KERNEL void touch(volatile char *pages, size_t count)
{
	madvise((void *)pages, count * PAGE, MADV_DONTNEED);
	for (size_t i = 0; i < count; i++)
		pages[i * PAGE] = 1;
}

static void faults_start(void)
{
	first = array("first", bytes);
	second = array("second", bytes);
	madvise(first, bytes, MADV_NOHUGEPAGE);
	madvise(second, bytes, MADV_NOHUGEPAGE);
}

/* Every round takes as many faults, in two uneven parts. */
static void faults_round(void)
{
	size_t pages = bytes / PAGE / 3, part = uneven(pages);

	touch(first, 3 * part);
	touch(second, part);
	touch(first, 3 * (pages - part));
	touch(second, pages - part);
}

/* A whole pass of STREAM would be longer than a turn. */
static void stream_slice_round(void)
{
	size_t slice = SLICE_BYTES / sizeof(double);

	stream((double *)first + row, (double *)second + row, (double *)third + row, slice);
	row = (row + slice) % (bytes / 2 / sizeof(double));
}

/* The CPU seconds that a round takes. */
static double turn(const struct kind *kind, bool on)
{
	long rounds = 0;

	events_switch(&events, on);

	double start = cpu_seconds(), end = seconds_of(CLOCK_MONOTONIC) + TURN_SECONDS;

	for (; seconds_of(CLOCK_MONOTONIC) < end; rounds++)
		kind->round();
	return (cpu_seconds() - start) / (double)rounds;
}

static void take_turns(const struct kind *kind, double seconds)
{
	/* The profiler loads its tables, and the timer source waits for its first probes. */
	run(kind, 0.3);
	events_borrow(&events, getppid());
	printf("events %d\n", events.count);

	double end = cpu_seconds() + seconds;

	for (bool on_first = true; cpu_seconds() < end; on_first = !on_first) {
		double one = turn(kind, on_first), other = turn(kind, !on_first);

		printf("ratio %f\n", on_first ? one / other : other / one);
	}
	events_switch(&events, true);
}

static const struct kind *find_kind(const char *name)
{
	static const struct kind own[] = { { "shares", shares_start, shares_round },
					   { "faults", faults_start, faults_round },
					   { "stream", stream_start, stream_slice_round } };

	for (size_t i = 0; i < sizeof(own) / sizeof(*own); i++)
		if (strcmp(name, own[i].name) == 0)
			return &own[i];
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return &kinds[i];
	return NULL;
}

int main(int argc, char **argv)
{
	const struct kind *kind = argc == 5 ? find_kind(argv[2]) : NULL;

	bytes = kind ? strtoul(argv[3], NULL, 10) << 10 : 0;
	if (!kind || bytes / 2 < SLICE_BYTES)
		errx(2, "usage: memory_rates truth|turns KIND KIB SECONDS");
	state ^= getpid();
	kind->start();
	if (strcmp(argv[1], "turns") == 0) {
		take_turns(kind, strtod(argv[4], NULL));
		return 0;
	}
	run(kind, strtod(argv[4], NULL));
	if (first_seconds > 0)
		printf("time_share %f\n", 100 * first_seconds / (first_seconds + second_seconds));
	return 0;
}
