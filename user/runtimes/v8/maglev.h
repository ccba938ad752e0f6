/*
 * Maglev, V8's quicker optimiser, writes no table of positions. But each check and each call has an
 * exit, by which the code can be given up, and that has one. Code between two such marks belongs to
 * the innermost function that has both, as an inlined function's code lies together.
 */
#pragma once

#include "runtimes/v8/parts.h"

/* From a V8_MAGLEV to a V8_OPTIMISED, or NULL. */
GBytes *v8_give_maglev_positions(const struct v8_description *description, struct cursor parts);
