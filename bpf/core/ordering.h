/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Hands data to another CPU through a word of 32 or 64 bits. BPF has no fence, but an atomic that
 * gives a result is one; on POWER that is known only of Linux 6.12.
 */
#pragma once

#include "core/prelude.h"
#include "machine.h"

/* Earlier stores are seen before this one. */
#define store_release(place, value)                                                                \
	do {                                                                                       \
		barrier();                                                                         \
		if (ARCH_KEEPS_MEMORY_ORDER)                                                       \
			*(place) = (value);                                                        \
		else                                                                               \
			__sync_lock_test_and_set(place, value);                                    \
	} while (0)

/* Later loads see what was stored before this word was. */
#define load_acquire(place)                                                                        \
	({                                                                                         \
		typeof(*(place)) loaded = ARCH_KEEPS_MEMORY_ORDER                                  \
						  ? *(volatile typeof(*(place)) *)(place)          \
						  : __sync_fetch_and_add(place, 0);                \
		opaque(loaded);                                                                    \
		barrier();                                                                         \
		loaded;                                                                            \
	})
