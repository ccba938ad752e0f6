/*
 * Touches data, and has the stand-in PMU report each access with its real address and instruction.
 * Usage: standin_data PART...   where each is objects, small, adjacent, padded, shared, private,
 * or 0xADDRESS
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../vm/standin/feed.h"

#define ALONE __attribute__((noinline))
#define L1_HIT 0x10268100142
#define FROM_DRAM 0x11a68201042
#define HITM 0x10668800842
#define IBS_MODIFIED_IN_L3 0x629800842
#define STORE 0x1e05080144
#define MAX_ROWS 512

static __thread struct standin_row rows[MAX_ROWS];
static __thread uint32_t row_count;

#define ACCESS(instruction, place, source)                                                         \
	do {                                                                                       \
		uint64_t ip;                                                                       \
		__asm__ volatile("1: " instruction "\n\tlea 1b(%%rip), %0"                         \
				 : "=&r"(ip), "+m"(place)                                          \
				 :                                                                 \
				 : "cc");                                                          \
		rows[row_count++] =                                                                \
			(struct standin_row){ ip, (uintptr_t) & (place), source, 200 };            \
	} while (0)
#define LOAD(place, source) ACCESS("cmpb $0, %1", place, source)
#define INCREMENT(place) ACCESS("incq %1", place, STORE)

/* The accesses so far happen now, while their memory is what it was. */
static void report(void)
{
	volatile int done = 0;
	int fd = standin_feed(rows, row_count, STANDIN_IN_USER, &done);

	while (!done)
		;
	close(fd);
	row_count = 0;
}

static void *checked(void *block)
{
	if (!block)
		err(1, "no memory");
	return block;
}

struct entry {
	long key, value, spare;
};

struct node {
	long key;
	struct node *next;
};

char zeroed[512 << 10];
struct entry table[100000];
__thread long per_thread;

static ALONE void touch_globals(void)
{
	for (long i = 0; i < 256; i++)
		LOAD(zeroed[i * 2048 + i], FROM_DRAM);
	report();
	for (long i = 0; i < 150; i++) {
		LOAD(table[i * 661].key, FROM_DRAM);
		LOAD(table[i * 659].value, FROM_DRAM);
		LOAD(table[i * 653].value, FROM_DRAM);
	}
	for (long i = 0; i < 40; i++)
		LOAD(per_thread, L1_HIT);
	report();
}

static ALONE struct entry *first_block(long count)
{
	return checked(malloc(count * sizeof(struct entry)));
}

static ALONE struct node *second_block(long count)
{
	return checked(malloc(count * sizeof(struct entry)));
}

static ALONE void touch_entries(struct entry *entries, long step, long count)
{
	for (long i = 0; i < count; i++)
		LOAD(entries[i * step].spare, FROM_DRAM);
	report();
}

static ALONE void touch_nodes(struct node *nodes, long step, long count)
{
	for (long i = 0; i < count; i++)
		LOAD(nodes[i * step].next, FROM_DRAM);
	report();
}

/* Two callers get the same addresses, one after the other. */
static void reuse_block(long size, long first_count, long second_count)
{
	struct entry *first = first_block(size);
	uintptr_t address = (uintptr_t)first;

	touch_entries(first, size / first_count, first_count);
	free(first);

	struct node *second = second_block(size);

	if ((uintptr_t)second != address)
		errx(1, "the block was not reused");
	touch_nodes(second, size / second_count, second_count);
	free(second);
}

_Alignas(64) struct {
	long produced, consumed;
} counters;

struct {
	_Alignas(64) long produced;
	_Alignas(64) long consumed;
} padded;

_Alignas(64) long total;

struct worker {
	const char *name;
	long *counter;
	const struct worker *other;
};

/* As on hardware, a load finds its line modified elsewhere only if another thread writes to it. */
static void *count(void *argument)
{
	const struct worker *worker = argument;
	bool contended = (uintptr_t)worker->counter / 64 == (uintptr_t)worker->other->counter / 64;

	prctl(PR_SET_NAME, worker->name);
	for (int i = 0; i < 100; i++) {
		LOAD(*worker->counter, contended && i % 2 ? HITM : L1_HIT);
		INCREMENT(*worker->counter);
	}
	report();
	return NULL;
}

static void count_in_two_threads(long *one, long *other)
{
	struct worker workers[2] = { { "producer", one, &workers[1] },
				     { "consumer", other, &workers[0] } };
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, count, &workers[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

_Alignas(64) long own;

/* IBS marks a line as modified elsewhere even if this thread wrote it, once it has gone to L3. */
static void reread_own_writes(void)
{
	for (int i = 0; i < 60; i++) {
		INCREMENT(own);
		LOAD(own, IBS_MODIFIED_IN_L3);
	}
	report();
}

/* As after skid: the instruction names one variable, and the address is another access's. */
static void skid_from(uint64_t address)
{
	for (int i = 0; i < 3; i++) {
		LOAD(total, L1_HIT);
		rows[i].address = address;
	}
	report();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "objects") == 0) {
			touch_globals();
			reuse_block(2000000, 110, 120);
		} else if (strcmp(argv[i], "small") == 0) {
			reuse_block(100, 50, 70);
		} else if (strcmp(argv[i], "adjacent") == 0) {
			count_in_two_threads(&counters.produced, &counters.consumed);
		} else if (strcmp(argv[i], "padded") == 0) {
			count_in_two_threads(&padded.produced, &padded.consumed);
		} else if (strcmp(argv[i], "shared") == 0) {
			count_in_two_threads(&total, &total);
		} else if (strcmp(argv[i], "private") == 0) {
			reread_own_writes();
		} else if (strncmp(argv[i], "0x", 2) == 0) {
			skid_from(strtoull(argv[i], NULL, 16));
		} else {
			errx(2, "no such part: %s", argv[i]);
		}
	}
	return 0;
}
