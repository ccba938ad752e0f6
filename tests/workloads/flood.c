/*
 * flood mmap CALLS: maps and touches a page that many times, with 20,000 kept at a time.
 * flood walk MIB STEPS: reads that many random bytes of a mapping of that size. Its pages are never
 * written, so each first read is a page fault, but takes no memory.
 * flood names COUNT: takes that many thread names, and touches a page under each, 500 frames deep.
 * Each prints how many pages touch() was the first to touch.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096UL
#define KEPT_MAPPINGS 20000

/* Not static, or the compiler would rename it. */
__attribute__((noinline)) void touch(const volatile char *byte)
{
	(void)*byte;
}

static char *map(size_t bytes)
{
	char *start =
		mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	return start;
}

static unsigned long map_many(unsigned long calls)
{
	static char *kept[KEPT_MAPPINGS];

	for (unsigned long i = 0; i < calls; i++) {
		char **slot = &kept[i % KEPT_MAPPINGS];

		if (*slot)
			munmap(*slot, PAGE);
		*slot = map(PAGE);
		touch(*slot);
	}
	return calls;
}

static unsigned long walk(size_t bytes, unsigned long steps)
{
	char *start = map(bytes), *touched = calloc(bytes / PAGE, 1);
	unsigned long pages = 0;
	uint64_t state = 1;

	madvise(start, bytes, MADV_NOHUGEPAGE);
	for (unsigned long i = 0; i < steps; i++) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;

		size_t offset = (state >> 16) % bytes;

		touch(start + offset);
		pages += !touched[offset / PAGE];
		touched[offset / PAGE] = 1;
	}
	free(touched);
	return pages;
}

__attribute__((noinline)) unsigned long rename_often(unsigned long count, int depth)
{
	volatile unsigned long touched = depth ? rename_often(count, depth - 1) : 0;
	char *pages = depth ? NULL : map(count * PAGE), name[24];

	if (pages) {
		madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
		/* The faults take less time than a profiler needs to load unwind tables. */
		usleep(500000);
	}
	for (; pages && touched < count; touched++) {
		snprintf(name, sizeof(name), "%lu", touched);
		prctl(PR_SET_NAME, name);
		touch(pages + touched * PAGE);
	}
	return touched;
}

int main(int argc, char **argv)
{
	/* The flood comes once a profiler has had time to load the unwind tables. */
	sleep(1);
	if (argc == 3 && strcmp(argv[1], "mmap") == 0)
		printf("%lu\n", map_many(strtoul(argv[2], NULL, 10)));
	else if (argc == 4 && strcmp(argv[1], "walk") == 0)
		printf("%lu\n", walk(strtoul(argv[2], NULL, 10) << 20, strtoul(argv[3], NULL, 10)));
	else if (argc == 3 && strcmp(argv[1], "names") == 0)
		printf("%lu\n", rename_often(strtoul(argv[2], NULL, 10), 500));
	else
		errx(2, "usage: flood mmap CALLS | walk MIB STEPS | names COUNT");
	return 0;
}
