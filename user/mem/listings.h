/* The code of the hottest functions. */
#pragma once

#include "profile/listing.h"

/* Adds their instructions to profile->listings. The text is their disassembly and source. */
void listings_add(struct profile *profile, bool with_text);
/* Gives each instruction its file, line and source text, from the binary's DWARF. */
void listing_add_source(struct profile *profile, struct listing *listing, struct binary *binary);
