/*
 * known_flow ROUNDS: calls and branches whose numbers are known. In each round `often` runs nine
 * times and `seldom` once, both through a pointer. Then come a recursion, a longjmp and a signal.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static volatile unsigned long sink;
static jmp_buf escape;

static inline unsigned long mix(unsigned long value)
{
	return value * 31 + sink; /* inlined line */
}

APART static void often(void)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < 20; i++)
		sink = mix(i);
}

APART static void seldom(void)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < 20; i++)
		sink = mix(i) + 1;
}

APART static void never(void)
{
	sink = 7;
}

static void (*volatile jobs[])(void) = { often, seldom };

APART static void round_of_jobs(int jobs_in_round)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < jobs_in_round; i++) {
		jobs[i == 4]();
		if (i > 1000)
			never(); /* cold line */
	}
	sink++;
}

APART static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	sink++;
}

APART static void jump_out(void)
{
	if (sink)
		longjmp(escape, 1);
}

APART static void call_and_escape(void)
{
	jump_out();
	sink++;
}

APART static void on_signal(int number)
{
	sink++;
}

APART static void after_all(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		round_of_jobs(argc + 8);
	descend(argc + 1);
	if (!setjmp(escape))
		call_and_escape();
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	after_all();
	return 0;
}
