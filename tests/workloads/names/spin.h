/* What the programs in this folder share. Each spins for argv[1] milliseconds of CPU time. */
#pragma once

#include <stdlib.h>
#include <time.h>

static __attribute__((noinline, unused)) int has_time_left(char **argv)
{
	return clock() < strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
}
