#include "input/spe/losses.h"

#include <linux/perf_event.h>

#include "base/notice.h"
#include "input/spe/sources.h"

void spe_count_flags(GTree *lost, uint64_t flags)
{
	tally_add(lost, LOST_SPE_TRUNCATED, !!(flags & PERF_AUX_FLAG_TRUNCATED));
	tally_add(lost, LOST_SPE_COLLISION, !!(flags & PERF_AUX_FLAG_COLLISION));
}

void spe_count_outcome(GTree *lost, enum spe_outcome outcome)
{
	tally_add(lost, LOST_SPE_PARTIAL, outcome == SPE_CUT_OFF);
	tally_add(lost, LOST_SPE_DAMAGED, outcome == SPE_DAMAGED);
}

void spe_note_cpu(struct profile *profile, uint64_t midr)
{
	profile->reports_hitm |= spe_reports_hitm(midr);
	if (!spe_knows_sources(midr))
		profile_add_note(
			profile,
			"The data sources of this CPU (MIDR 0x%lx) are not known, so levels "
			"come from SPE's hits and misses.",
			midr);
}

void spe_explain(struct profile *profile, const char *cure)
{
	GTree *lost = profile->accounting.lost;

	profile_add_note(profile, "SPE records no stacks: each sample has only its instruction.");
	if (tally_get(lost, LOST_SPE_TRUNCATED)) {
		notice_once("SPE stopped while its buffer was full, so counts are too low; %s",
			    cure);
		profile_add_note(profile, "SPE's buffer was full at times, so counts are too low. "
					  "Each gap counts as one lost sample.");
	}
	if (tally_get(lost, LOST_SPE_RING_FULL)) {
		notice_once("records of mappings and threads came faster than we read them, so "
			    "counts may be too low, and samples may lack names; raise --memory");
		profile_add_note(profile,
				 "Records of mappings and threads were lost, so counts may "
				 "be too low. Each gap counts as one lost sample.");
	}
	if (tally_get(lost, LOST_SPE_COLLISION)) {
		notice_once("SPE skipped samples that came while it still followed a slow "
			    "operation; a longer period (-c) avoids that");
		profile_add_note(profile, "Some of SPE's samples collided, so slow code has too "
					  "few. Each buffer with any counts as one lost sample.");
	}
}
