/* The size of a page on the machine that we run on. */
#pragma once

#include <stddef.h>
#include <unistd.h>

static inline size_t page_bytes(void)
{
	return getpagesize();
}
