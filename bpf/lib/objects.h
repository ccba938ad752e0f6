/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the data object that a sample's address lies in. */
#pragma once

#include "lib/sample.h"
#include "lib/sites.h"

/* Fills sample->key.object from sample->key.address, which is exact and may be 0. */
SHARED_INLINE void locate_object(struct scratch *scratch, struct sample *sample)
{
}
