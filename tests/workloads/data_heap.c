/*
 * Takes a known number of page faults in small heap blocks, from each function of the allocator.
 * Usage: data_heap [FILE|-w]   It starts once the file exists, or its allocator is probed.
 *        data_heap -k COUNT    It only allocates that many blocks of 1 KiB.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define BLOCK (3 * page_bytes)
#define ALONE __attribute__((noinline))

static long page_bytes;

static void *checked(void *block)
{
	if (!block)
		err(1, "no memory");
	return block;
}

/* Gives back a page in the middle of the block and takes it again, that many times. */
static ALONE void *fault_in(void *block, int count)
{
	char *page = (char *)block + page_bytes - (uintptr_t)block % page_bytes;

	while (count--) {
		madvise(page, page_bytes, MADV_DONTNEED);
		*(volatile char *)page = 1;
	}
	return block;
}

static ALONE void *by_malloc(void)
{
	return checked(malloc(BLOCK));
}

static ALONE void *by_malloc_again(void)
{
	return checked(malloc(BLOCK));
}

static ALONE void *by_calloc(void)
{
	return checked(calloc(BLOCK / 8, 8));
}

static ALONE void *by_realloc(void *block)
{
	return checked(realloc(block, 2 * BLOCK));
}

static ALONE void *by_aligned_alloc(void)
{
	return checked(aligned_alloc(64, BLOCK));
}

static ALONE void *by_posix_memalign(void)
{
	void *block;

	return checked(posix_memalign(&block, 256, BLOCK) ? NULL : block);
}

static ALONE void keep(long count)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	while (count--)
		*(volatile char *)checked(malloc(1024)) = 1;
}

/* valloc is the last to get its breakpoint, which makes its code differ from libc's file. */
static bool is_probed(void)
{
	Dl_info libc;
	char bytes[32];
	int fd = dladdr(valloc, &libc) ? open(libc.dli_fname, O_RDONLY) : -1;

	if (pread(fd, bytes, sizeof(bytes), (char *)valloc - (char *)libc.dli_fbase) < 0)
		err(1, "cannot read libc");
	close(fd);
	return memcmp(bytes, (const char *)valloc, sizeof(bytes)) != 0;
}

static bool may_start(const char *sign)
{
	return strcmp(sign, "-w") == 0 ? is_probed() : access(sign, F_OK) == 0;
}

int main(int argc, char **argv)
{
	page_bytes = getpagesize();
	if (argc == 3 && strcmp(argv[1], "-k") == 0) {
		keep(strtol(argv[2], NULL, 10));
		return 0;
	}
	for (int tries = 0; argc == 2 && !may_start(argv[1]); tries++)
		if (usleep(10000) || tries == 6000)
			errx(1, "waited in vain");
	/* With pages of 64 KiB, each block would get a mapping of its own. */
	if (page_bytes > 16384)
		mallopt(M_MMAP_THRESHOLD, (int)(4 * BLOCK));

	void *first = fault_in(by_malloc(), 100);
	uintptr_t address = (uintptr_t)first;

	free(first);
	if ((uintptr_t)fault_in(by_malloc_again(), 200) != address)
		errx(1, "the block was not reused");
	fault_in(by_realloc(fault_in(by_calloc(), 300)), 400);
	fault_in(by_aligned_alloc(), 500);
	fault_in(by_posix_memalign(), 600);
	return 0;
}
