/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The steps by which a sample loses detail, in the kernel's tables and in the profile alike. */
#pragma once

#include "counts.h"
#include "stack.h"

SHARED_INLINE void key_drop_stack(struct count_key *key)
{
	key->leaf = key->user_path = key->kernel_path = 0;
	key->skidded = key->unfinished = key->length_class = 0;
	key->cpu_plus_one = 0;
	key->rival = RIVAL_NONE;
	key->stack_end = STACK_NO_MEMORY;
	key->address = 0;
	key->grain = GRAIN_NONE;
	key->object = (struct object_ref){};
	key->degraded = DEGRADED_NO_STACK;
}

/* Takes the next step that the key has not taken. False if only its task is left. */
SHARED_INLINE bool key_degrade(struct count_key *key, struct memory_sizes sizes)
{
	if (key->degraded >= DEGRADED_NO_STACK)
		return false;
	if (key->grain > GRAIN_PAGE) {
		key->grain = GRAIN_PAGE;
		key->address = address_at_grain(key->address, GRAIN_PAGE, sizes);
		object_drop_offset(&key->object);
		key->degraded = DEGRADED_TO_PAGE;
	} else if (key->grain == GRAIN_PAGE || key->object.offset) {
		key->grain = GRAIN_NONE;
		key->address = 0;
		object_drop_offset(&key->object);
		key->degraded = DEGRADED_NO_ADDRESS;
	} else {
		key_drop_stack(key);
	}
	return true;
}

/* The last sixteenths of a table are kept for keys with less and less detail. */
SHARED_INLINE bool key_has_room(const struct count_key *key, uint64_t used, uint64_t capacity)
{
	uint64_t sixteenths = 15;

	if (key->degraded >= DEGRADED_NO_STACK)
		sixteenths = 16;
	else if (key->grain != GRAIN_NONE)
		sixteenths = key->grain == GRAIN_PAGE ? 13 : 11;
	return used * 16 < capacity * sixteenths;
}
