/*
 * Prints a line, and then reads several arrays in turns until it is killed. QEMU takes an interrupt
 * only where a branch has led, so the loop starts with its load.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline))
#define COUNT 4096
#define TAG (0x5aUL << 56)

struct order {
	uint64_t id, price;
};

struct order orders[COUNT];
uint64_t tagged[COUNT];

static inline __attribute__((always_inline)) void read_each(const void *place, int64_t step)
{
	uint64_t value, left = COUNT;

	__asm__ volatile("b 1f; 1: ldr %0, [%1]; add %1, %1, %3; subs %2, %2, 1; b.ne 1b"
			 : "=&r"(value), "+r"(place), "+r"(left)
			 : "r"(step)
			 : "cc", "memory");
}

static KERNEL void read_prices(void)
{
	read_each(&orders->price, sizeof(*orders));
}

static KERNEL void read_tagged(void)
{
	read_each((void *)((uintptr_t)tagged | TAG), sizeof(*tagged));
}

static KERNEL void read_device(const void *device)
{
	read_each(device, 0);
}

/* The kernel maps the vDSO's data as it does a device's memory. */
static const void *find_vdso_data(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "[vvar]")) {
			fclose(maps);
			return (void *)strtoul(line, NULL, 16);
		}
	exit(1);
}

int main(void)
{
	const void *device = find_vdso_data();

	puts("started");
	fflush(stdout);
	for (;;) {
		read_prices();
		read_tagged();
		read_device(device);
	}
}
