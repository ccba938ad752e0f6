/* Gives the timer's samples their levels, and says why some have none. */
#pragma once

#include "estimate/verdicts.h"
#include "profile/profile.h"

struct level_evidence {
	const struct verdicts *latest;
	const struct verdicts *earlier; /* for what the latest do not cover; may be NULL */
	enum grain grain;		/* addresses are coarsened to it afterwards */
};

/* Call it once for a profile, before its samples are filtered by level. */
void levels_estimate(struct profile *profile, const struct level_evidence *evidence);
