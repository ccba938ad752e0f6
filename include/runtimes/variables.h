/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What each runtime's BPF object shares with user space. */
#pragma once

#include "runtimes/runtime.h"

#define HINTS 16384

/* What a walk has learnt. All CPUs share them; a torn entry matches no key. */
struct hint {
	uint64_t key_xor_value;
	uint64_t value;
};

struct walker_variables {
	uint64_t seed;
	uint64_t epoch; /* it moves on when user space may lack code that was described */
	struct interpreter interpreters[MAX_INTERPRETERS];
	struct hint hints[HINTS];
};

/* An interpreter's number, and the address of its state. User addresses have at most 56 bits. */
#define PLACE(number, state) ((uint64_t)(number) << 56 | (state) % (1UL << 56))
#define PLACE_NUMBER(place) ((place) >> 56)
#define PLACE_STATE(place) ((place) % (1UL << 56))
