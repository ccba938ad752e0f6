/* Gives the timer's samples their levels, and says why some have none. */
#pragma once

#include "estimate/verdicts.h"
#include "profile/profile.h"

struct level_evidence {
	const struct verdicts *latest;
	const struct verdicts *earlier; /* for what the latest do not cover; may be NULL */
	enum grain grain;		/* addresses are coarsened to it afterwards */
	enum op op;			/* the only one to keep, or OP_UNKNOWN */
};

/* Call it once for a profile. It applies only_levels. Returns how many samples had no probe. */
uint64_t levels_estimate(struct profile *profile, const struct level_evidence *evidence);
/* How many of the degraded samples are so for a limit of the estimate, not for want of room. */
uint64_t levels_gap_count(const struct accounting *accounting);
