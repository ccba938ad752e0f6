/*
 * touch_pages COUNT [ROUNDS]: writes to byte 72 of COUNT fresh pages from 0x200000000 on, so that
 * the function touch() takes exactly COUNT * ROUNDS page faults, at known addresses.
 */
#include <stdlib.h>
#include <sys/mman.h>

#define BASE ((void *)0x200000000UL)
#define PAGE 4096UL

/* Not static, or the compiler would rename it. */
__attribute__((noinline)) void touch(volatile char *pages, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		pages[i * PAGE + 72] = 1;
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
	unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
	char *pages = mmap(BASE, count * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (pages != BASE)
		return 1;
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	while (rounds--) {
		touch(pages, count);
		madvise(pages, count * PAGE, MADV_DONTNEED);
	}
	return 0;
}
