/* Collects the structs that samples touch, and lays out the hottest. */
#pragma once

#include "mem/pointers.h"
#include "profile/listing.h"

struct layouts;

struct layouts *layouts_create(struct profile *profile);
/* Adds the hottest to the profile, while their DWARF is still there, and frees the rest. */
void layouts_finish(struct layouts *layouts);
void layouts_count(struct layouts *layouts, const struct typed_place *place, uint64_t samples);
