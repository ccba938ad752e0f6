/*
 * Plays a JIT compiler. It runs code at fixed addresses: first at 0x10000000 and then, for as long
 * again, at 0x10000100. If there is a second argument, it adds each to its perf map just before.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* mov $1000000, %ecx; 1: dec %ecx; jnz 1b; ret */
static const char loop[] = "\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\xc3";

static void announce(const char *code, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "a");

	if (!map || fprintf(map, "%lx %zx %s\n", (long)code, sizeof(loop), name) < 0 || fclose(map))
		exit(1);
}

int main(int argc, char **argv)
{
	char *page = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	clock_t each = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);

	if (page == MAP_FAILED)
		return 1;
	for (int round = 0; round < 2; round++) {
		char *code = memcpy(page + round * 0x100, loop, sizeof(loop));

		if (argc > 2)
			announce(code, round ? "compiled_later" : "compiled_first");
		while (clock() < each * (round + 1))
			((void (*)(void))code)();
	}
	return 0;
}
