/*
 * Touches a known number of fresh pages in each kind of data, so each takes that many page faults.
 * Usage: data_pages FILE_TO_MAP
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PAGE
#define PAGE 4096L /* or more, as the machine's may be */
#endif
#define ALONE __attribute__((noinline))

struct entry {
	long key, value;
	char rest[PAGE - 2 * sizeof(long)];
};

struct record {
	long id, hits;
	char rest[PAGE - 2 * sizeof(long)];
};

_Alignas(PAGE) char zeroed[128 * PAGE];
_Alignas(PAGE) char filled[40 * PAGE] = { 1 };
_Alignas(PAGE) struct entry table[300];

/* Clear of the first and the last page, which an allocator or a neighbour may have touched. */
static ALONE void touch(void *start, long pages)
{
	for (long i = 1; i <= pages; i++)
		((volatile char *)start)[i * PAGE + 100] = 1;
}

static void *checked(void *memory)
{
	if (!memory || memory == MAP_FAILED)
		err(1, "no memory");
	return memory;
}

#define MAP(address, pages, flags, fd)                                                             \
	checked(mmap(address, (pages)*PAGE, PROT_READ | PROT_WRITE, flags, fd, 0))
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

static ALONE char *map_first(void)
{
	return MAP(NULL, 256, PRIVATE, -1);
}

static ALONE char *map_second(char *address)
{
	return MAP(address, 256, PRIVATE | MAP_FIXED_NOREPLACE, -1);
}

static ALONE char *map_inside(char *address)
{
	return MAP(address, 64, PRIVATE | MAP_FIXED, -1);
}

static ALONE char *map_to_grow(void)
{
	return MAP(NULL, 32, PRIVATE, -1);
}

static ALONE char *map_for_child(void)
{
	return MAP(NULL, 128, PRIVATE, -1);
}

static ALONE char *map_shared(void)
{
	return MAP(NULL, 64, MAP_SHARED | MAP_ANONYMOUS, -1);
}

static ALONE struct record *make_records(void)
{
	return checked(malloc(1000 * sizeof(struct record)));
}

static ALONE void count_hits(volatile struct record *records, long count)
{
	for (long i = 1; i <= count; i++)
		records[i].hits = i;
}

static ALONE void *use_stack(void *name)
{
	char frame[82 * PAGE];

	if (name)
		prctl(PR_SET_NAME, name);
	touch(frame, 80);
	return NULL;
}

/* The allocator maps a pool for this thread's small blocks, which is no one caller's. */
static ALONE void *use_pool(void *name)
{
	touch(checked(malloc(30 * PAGE)), 28);
	return use_stack(name);
}

static void use_mappings(void)
{
	char *first = map_first();

	touch(first, 110);
	munmap(first, 256 * PAGE);

	/* The same addresses, then a third mapping that cuts this one in two. */
	char *second = map_second(first);

	touch(map_inside(second + 96 * PAGE), 50);
	touch(second, 60);
	touch(second + 160 * PAGE, 70);
	touch(checked(mremap(map_to_grow(), 32 * PAGE, 512 * PAGE, MREMAP_MAYMOVE)), 170);
	touch(map_shared(), 45);
}

static void use_child(void)
{
	char *inherited = map_for_child();

	if (fork() == 0) {
		touch(inherited, 90);
		_exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
	pthread_t thread;

	if (fd < 0 || ftruncate(fd, 64 * PAGE))
		err(1, "usage: data_pages FILE_TO_MAP");
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	touch(zeroed, 126);
	touch(filled, 38);
	touch(&table[0].rest, 98);
	for (int i = 100; i < 300; i++)
		((volatile struct entry *)table)[i].value = i;
	count_hits(make_records(), 900);
	use_mappings();
	touch(MAP(NULL, 64, MAP_PRIVATE, fd), 55);
	use_stack(NULL);
	pthread_create(&thread, NULL, use_pool, "helper");
	pthread_join(thread, NULL);
	use_child();
	return 0;
}
