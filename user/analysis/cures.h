/* When over a fifth of the samples lack a name, a root or a level: why, and what to do. */
#pragma once

#include "profile/profile.h"

#define CURE_FOR_NO_SAMPLES                                                                        \
	"a target gives none while it waits, or if it ends within one period; sample it while it " \
	"works, for longer, or more often"

/* What the samples of a run lack, summed over its intervals. */
struct gaps;

/* `is_live`: the files are this machine's, so their packages can be looked up. */
struct gaps *gaps_create(bool is_live);
void gaps_destroy(struct gaps *gaps);
DEFINE_AUTOPTR(gaps, gaps_destroy)

void gaps_add(struct gaps *gaps, const struct profile *profile);
/* A new text for each large gap. The accounting is that of all the profiles that were added. */
GPtrArray *gaps_cures(const struct gaps *gaps, const struct accounting *accounting);
/* Gives each of those as a notice. */
void gaps_tell_cures(const struct gaps *gaps, const struct accounting *accounting);
