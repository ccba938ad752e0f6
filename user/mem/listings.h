/* The code of the hottest functions. */
#pragma once

#include "profile/listing.h"

/* Adds their disassembly and source text to profile->listings. */
void listings_add(struct profile *profile);
/* Gives each instruction its file, line and source text, from the binary's DWARF. */
void listing_add_source(struct profile *profile, struct listing *listing, struct binary *binary);
