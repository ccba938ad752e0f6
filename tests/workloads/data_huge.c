/*
 * Takes a page fault at each of very many addresses: of a global, then of a heap block.
 * Each gets 64 Ki faults, and little of either is in memory at a time.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096L
#define PAGES 65536
#define BATCH 256

struct slot {
	long key, value;
};

static _Alignas(PAGE) struct slot slots[PAGES * PAGE / sizeof(struct slot)];

static void sweep(char *start)
{
	for (long page = 0; page < PAGES; page++) {
		((volatile char *)start)[page * PAGE + page % 256 * 16 + 8] = 1;
		if (page % BATCH == BATCH - 1)
			madvise(start + (page + 1 - BATCH) * PAGE, BATCH * PAGE, MADV_DONTNEED);
	}
}

int main(void)
{
	char *block = malloc((PAGES + 1) * PAGE);

	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* A profiler gets a moment to read our symbols. */
	((volatile struct slot *)slots)[0].value = 1;
	sleep(1);
	sweep((char *)slots);
	sweep(block + PAGE - (uintptr_t)block % PAGE);
	return 0;
}
