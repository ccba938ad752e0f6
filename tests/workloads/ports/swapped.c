/* A library of swap_libraries. Each build has its own NAME, of the same length. */
#ifndef NAME
#define NAME spin
#endif

static volatile unsigned long sink;

void NAME(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink += i;
}
