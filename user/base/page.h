/* The size of a page, and of a cache line, on the machine that we run on. */
#pragma once

#include <stddef.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "sizes.h"

static inline size_t page_bytes(void)
{
	return getpagesize();
}

/* POWER's kernel gives the line's size. Elsewhere libc asks the CPU. */
static inline struct memory_sizes native_sizes(void)
{
	long line_bytes = (long)getauxval(AT_DCACHEBSIZE) ?: sysconf(_SC_LEVEL1_DCACHE_LINESIZE);

	return memory_sizes_of(page_bytes(), line_bytes > 0 ? line_bytes : 0);
}
