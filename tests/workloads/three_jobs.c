/*
 * three_jobs CPU_MS PERCENT: parse, hash and emit take 40%, 35% and 25% of each round, except that
 * parse does PERCENT of its usual work. Rounds are short, so a busy machine slows all three alike.
 */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static uint64_t state = 1;

#define JOB(name)                                                                                  \
	static __attribute__((noinline)) void name(long steps)                                     \
	{                                                                                          \
		uint64_t value = state;                                                            \
		while (steps-- > 0)                                                                \
			value = value * value + __LINE__;                                          \
		*(volatile uint64_t *)&state = value;                                              \
	}

JOB(parse)
JOB(hash)
JOB(emit)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long limit = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
	long percent = strtol(argv[2], NULL, 10);

	while (clock() < limit) {
		for (int round = 0; round < 100; round++) {
			/* Uneven rounds cannot fall into step with the timer. */
			long size = 5 + random() % 10;

			parse(size * 40 * percent);
			hash(size * 35 * 100);
			emit(size * 25 * 100);
		}
	}
	return 0;
}
