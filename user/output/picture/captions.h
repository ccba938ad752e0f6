/* What a picture must say beside its figures, as its reader has seen no command and no stderr. */
#pragma once

#include "profile/profile.h"

/* A new array of sentences: the levels that were kept, the notes, and why it is empty. */
GPtrArray *picture_captions(const struct profile *profile);
