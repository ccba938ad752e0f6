/*
 * many_stacks [--pause] COUNT: takes one page fault under each of COUNT distinct stacks. The calls
 * on the way, zero() and one(), spell the stack's number in binary, lowest digit first.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DIGITS 20
#define PAGE 4096

static volatile char *page;
static volatile int returns;

static void zero(unsigned long number, int digits);
static void one(unsigned long number, int digits);

static __attribute__((noinline)) void touch(void)
{
	*page = 1;
}

static inline __attribute__((always_inline)) void descend(unsigned long number, int digits)
{
	if (!digits)
		touch();
	else if (number & 1)
		one(number >> 1, digits - 1);
	else
		zero(number >> 1, digits - 1);
}

#ifdef DEEPLY_INLINED /* each call is then made from 14 inlined frames */
#define WRAP(outer, inner)                                                                         \
	static inline __attribute__((always_inline)) void outer(unsigned long number, int digits)  \
	{                                                                                          \
		inner(number, digits);                                                             \
	}
#define WRAP_2(outer, inner) WRAP(outer##_1, inner) WRAP(outer, outer##_1)
#define WRAP_4(outer, inner) WRAP_2(outer##_2, inner) WRAP_2(outer, outer##_2)
WRAP_4(low, descend)
WRAP_4(middle, low)
WRAP_4(high, middle)
WRAP(top, high)
#define descend top
#endif

static __attribute__((noinline)) void zero(unsigned long number, int digits)
{
	descend(number, digits);
	returns += 1;
}

static __attribute__((noinline)) void one(unsigned long number, int digits)
{
	descend(number, digits);
	returns += 2;
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[argc - 1], NULL, 10) : 1000;

	if (argc > 2)
		sleep(1);
	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (unsigned long number = 0; number < count; number++) {
		descend(number, DIGITS);
		madvise((void *)page, PAGE, MADV_DONTNEED);
	}
	return 0;
}
