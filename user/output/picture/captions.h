/* What a picture must say beside its figures, as its reader has seen no command and no stderr. */
#pragma once

#include "profile/profile.h"

/* A new array of sentences: the levels that were kept, the notes, and each gap with its cure. */
GPtrArray *picture_captions(const struct profile *profile);
