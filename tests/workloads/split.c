/* split SECONDS: spends that much CPU time in one frameless leaf, called 3:1 from two places. */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static __attribute__((noinline)) void leaf(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		sink += i;
}

static __attribute__((noinline)) void three_parts(unsigned long rounds)
{
	leaf(3 * rounds);
	sink++;
}

static __attribute__((noinline)) void one_part(unsigned long rounds)
{
	leaf(rounds);
	sink++;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;

	/* Rounds of uneven length keep in step with no sampling rate. */
	for (unsigned int seed = 1; (double)clock() / CLOCKS_PER_SEC < seconds;) {
		unsigned long rounds = 20000 + rand_r(&seed) % 40000;

		three_parts(rounds);
		one_part(rounds);
	}
	return 0;
}
