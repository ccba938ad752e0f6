/* Under `measured`, takes 100 page faults in `small` and 300 in `large`, on every run. */
#include <stddef.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096UL
#define KEPT static __attribute__((noinline))

static volatile char *next;

static inline __attribute__((always_inline)) void touch(size_t pages, char value)
{
	for (size_t i = 0; i < pages; i++, next += PAGE_BYTES)
		*next = value; /* the faulting line */
}

KEPT void small(size_t pages)
{
	touch(pages, 1);
}

KEPT void large(size_t pages)
{
	touch(3 * pages, 2);
}

KEPT void measured(size_t pages)
{
	small(pages);
	large(pages);
	next++; /* or the last call would be a jump */
}

int main(int argc, char **argv)
{
	next = mmap(NULL, 500 * PAGE_BYTES, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* The faults of the code itself come now. */
	small(argc);
	large(argc);
	measured(100UL * argc);
	return 0;
}
