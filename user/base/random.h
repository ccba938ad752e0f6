#pragma once

#include <glib.h>
#include <stdint.h>

/* For the seed of a hash, so that no process can choose what collides. */
static inline uint64_t random_seed(void)
{
	return (uint64_t)g_random_int() << 32 | g_random_int();
}
