/* Spends its time in main > hot_outer > inlined_middle > inlined_inner. */
#include "spin.h"

static volatile unsigned long sink;
char zeroed_array[512 * 1024];
__thread long per_thread[4] = { 1 };

static inline __attribute__((always_inline)) void inlined_inner(void)
{
	for (int i = 0; i < 1000000; i++)
		sink = sink * 3 + i; /* the hot line */
}

static inline __attribute__((always_inline)) void inlined_middle(void)
{
	inlined_inner(); /* the inner call */
	sink++;
}

static __attribute__((noinline)) void hot_outer(void)
{
	inlined_middle(); /* the middle call */
	sink++;
}

int main(int argc, char **argv)
{
	while (has_time_left(argv))
		hot_outer();
	return 0;
}
