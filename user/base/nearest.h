/* The right names that are nearest to a wrong one. */
#pragma once

#include <glib.h>

/* A new phrase: "did you mean 'a' or 'b'?", or a pointer to `hotmap list` if none is near. */
char *nearest_hint(const char *wrong, const GPtrArray *names);
/* A new string in lower case, with each of ".:-" as "_", so that all spellings compare equal. */
char *name_fold(const char *name);
