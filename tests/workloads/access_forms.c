/*
 * access_forms SECONDS: spends that much CPU time in each of several functions, which reach their
 * data in different ways. It prints "NAME START END" for the data of each, and at last how many
 * pages have come back of a table that it gave up early on.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define KERNEL __attribute__((noinline))
#define STEPS 100000
#define PAGE 4096
#define TABLE_BYTES (4 << 20)

static __thread volatile uint64_t per_thread[PAGE / 8] __attribute__((aligned(PAGE)));
static uint64_t counter[PAGE / 8] __attribute__((aligned(PAGE)));
static char *dropped, *filled;
static const volatile char *vdso_data;

static KERNEL void thread_local_add(void)
{
	for (int i = 0; i < STEPS; i++)
		__atomic_fetch_add(&per_thread[1], 1, __ATOMIC_RELAXED);
}

static KERNEL void global_add(void)
{
	for (int i = 0; i < STEPS; i++)
		__atomic_fetch_add(&counter[1], 1, __ATOMIC_RELAXED);
}

static KERNEL void string_fill(void)
{
	char *at = filled;
	size_t count = TABLE_BYTES - PAGE;

#ifdef __x86_64__
	__asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(1) : "memory");
#else
	memset(at, 1, count);
#endif
}

static KERNEL void scatter(void)
{
	for (uint32_t i = 0; i < STEPS; i++)
		((volatile char *)dropped)[i * 2654435761U % TABLE_BYTES]++;
}

/* Each load waits for the one before, so samples land after it on any CPU. It makes no other. */
static KERNEL void read_device(const volatile char *device)
{
	size_t offset = 0;

	for (int i = 0; i < STEPS; i++)
		offset = device[offset] & 1;
}

static void read_vdso_data(void)
{
	read_device(vdso_data);
}

/* The kernel maps the vDSO's data as it does a device's memory. */
static const volatile char *find_vdso_data(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[PAGE];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "[vvar]")) {
			fclose(maps);
			return (char *)strtoul(line, NULL, 16);
		}
	exit(1);
}

static void spend(void (*work)(void), double seconds)
{
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
		work();
}

static void *show(const char *name, volatile void *start, size_t size)
{
	printf("%s %p %p\n", name, start, start + size);
	return (void *)start;
}

static char *table(const char *name)
{
	void *start = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (start == MAP_FAILED)
		exit(1);
	return show(name, start, TABLE_BYTES);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
	unsigned char resident[TABLE_BYTES / PAGE];
	int back = 0;

	show("per_thread", per_thread, sizeof(per_thread));
	show("counter", counter, sizeof(counter));
	dropped = table("dropped");
	filled = table("filled");
	vdso_data = find_vdso_data();
	spend(scatter, seconds);
	madvise(dropped, TABLE_BYTES, MADV_DONTNEED);
	spend(thread_local_add, seconds);
	spend(global_add, seconds);
	spend(string_fill, seconds);
	spend(read_vdso_data, seconds);
	if (mincore(dropped, TABLE_BYTES, resident) != 0)
		return 1;
	for (size_t i = 0; i < sizeof(resident); i++)
		back += resident[i] & 1;
	printf("pages_back %d\n", back);
	return 0;
}
