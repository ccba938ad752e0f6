/* The code of the hottest functions. */
#pragma once

#include "profile/profile.h"

/* Adds their disassembly and source text to profile->listings. */
void listings_add(struct profile *profile);
