/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The data object that an address lies in, as the kernel side knows it. */
#pragma once

#include "types.h"

/* Part of a map key, so all of it is set. All zeros is no object. */
struct object_ref {
	uint64_t id;
	uint64_t offset;
	uint32_t kind;
	uint32_t padding;
};

/* Makes the reference say only which object, or nothing if it takes the offset to tell. */
SHARED_INLINE void object_drop_offset(struct object_ref *object)
{
	*object = (struct object_ref){};
}
