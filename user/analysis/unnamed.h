/* Functions with no symbol, across profiles. */
#pragma once

#include "profile/profile.h"

/*
 * Prepares profiles for a comparison. An address stands for the same function only within one
 * build ID, so a file whose builds differ between them, or has no ID, loses its function starts and
 * is matched as a whole. With `all_by_file`, every file does.
 */
void unnamed_functions_match(const struct profile *const *profiles, size_t count, bool all_by_file);
