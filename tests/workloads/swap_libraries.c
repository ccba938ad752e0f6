/*
 * swap_libraries ONE.so TWO.so SECONDS: loads, runs and unloads them in turn, at the same address.
 * So only run_one() ever calls spin_one(), and only run_two() calls spin_two().
 */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <time.h>

#include "frames.h"

/* Returns where the function was. */
FRAME static void *run(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*function)(void) = library ? dlsym(library, name) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	function();
	dlclose(library);
	return function;
}

FRAME static void *run_one(const char *path)
{
	void *address = run(path, "spin_one");

	STAY();
	return address;
}

FRAME static void *run_two(const char *path)
{
	void *address = run(path, "spin_two");

	STAY();
	return address;
}

int main(int argc, char **argv)
{
	int same = 0, turns = 0;

	if (argc != 4)
		errx(2, "usage: swap_libraries ONE.so TWO.so SECONDS");
	for (; (double)clock() / CLOCKS_PER_SEC < strtod(argv[3], NULL); turns++)
		same += run_one(argv[1]) == run_two(argv[2]);
	if (2 * same <= turns)
		errx(1, "only %d of %d turns reused the address", same, turns);
	return 0;
}
