/*
 * deep ROUNDS: a fixed amount of work, 20 to 40 frames deep. The work is a chain of
 * multiplications, whose speed depends little on what else the machine does.
 */
#include <stdint.h>
#include <stdlib.h>

#define STEPS 50000

static uint64_t first(uint64_t value, int depth);

static __attribute__((noinline)) uint64_t work(uint64_t value)
{
	for (int i = 0; i < STEPS; i++) {
		value = value * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

#define LEVEL(name, next, local_words)                                                             \
	static __attribute__((noinline)) uint64_t name(uint64_t value, int depth)                  \
	{                                                                                          \
		volatile uint64_t locals[local_words];                                             \
		locals[0] = depth;                                                                 \
		value = depth ? next(value, depth - 1) : work(value);                              \
		return value + locals[0];                                                          \
	}

LEVEL(fourth, first, 2)
LEVEL(third, fourth, 24)
LEVEL(second, third, 4)
LEVEL(first, second, 8)

int main(int argc, char **argv)
{
	uint64_t value = 1;

	/* With work(), main() and what calls that, the depth is 20 to 40. */
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; rounds > 0; rounds--)
		value = first(value, 14 + (value >> 40) % 21);
	return value == 0;
}
