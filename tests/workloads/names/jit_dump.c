/*
 * Plays a JIT compiler that writes ./jit-PID.dump, and buffers all of it until the end. It spends
 * argv[1] milliseconds in each of three stages: `first` runs at 0x10000000; `second` replaces it;
 * `second` has moved to 0x10000100. Their loops are at first.src:11 and second.src:21.
 * With a second argument the stages are at the times 10, 20 and 30, for tests of the file alone.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* mov $1000000, %ecx; 1: dec %ecx; jnz 1b; ret */
static const char loop[] = "\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\xc3";
#define LOOP_OFFSET 5

static FILE *dump;
static uint64_t time_ns;

#define PUT(type, ...) fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, dump)

static void put_head(uint32_t kind, size_t body_bytes)
{
	PUT(uint32_t, kind, 16 + body_bytes);
	PUT(uint64_t, time_ns);
}

static void put_load(uint64_t address, uint64_t index, const char *name, const char *file)
{
	put_head(2, 16 + 2 * (16 + strlen(file) + 1));
	PUT(uint64_t, address, 2);
	for (uint64_t i = 0; i < 2; i++) {
		PUT(uint64_t, address + i * LOOP_OFFSET);
		PUT(uint32_t, 10 * index + i, 0);
		fwrite(file, strlen(file) + 1, 1, dump);
	}
	put_head(0, 40 + strlen(name) + 1 + sizeof(loop));
	PUT(uint32_t, getpid(), getpid());
	PUT(uint64_t, address, address, sizeof(loop), index);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static void put_move(uint64_t from, uint64_t to, uint64_t index)
{
	put_head(1, 48);
	PUT(uint32_t, getpid(), getpid());
	PUT(uint64_t, to, from, to, sizeof(loop), index);
}

int main(int argc, char **argv)
{
	char *page = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	clock_t each = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(argc > 2 ? argv[2] : path, "w+");
	if (page == MAP_FAILED || !dump)
		return 1;
	if (argc == 2 &&
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, getpid());
	PUT(uint64_t, 0, 0);
	for (int stage = 1; stage <= 3; stage++) {
		char *code = memcpy(page + (stage == 3 ? 0x100 : 0), loop, sizeof(loop));
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		time_ns = argc > 2 ? 10L * stage : now.tv_sec * 1000000000 + now.tv_nsec;
		if (stage == 1)
			put_load((uintptr_t)code, 1, "first", "first.src");
		else if (stage == 2)
			put_load((uintptr_t)code, 2, "second", "second.src");
		else
			put_move((uintptr_t)page, (uintptr_t)code, 2);
		while (clock() < each * stage)
			((void (*)(void))code)();
	}
	return fclose(dump) != 0;
}
