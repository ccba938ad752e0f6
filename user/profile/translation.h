/* Whether some samples wait for addresses to be translated, and whether huge pages would help. */
#pragma once

#include "profile/profile.h"

/* Counts of samples. Start with zeros. */
struct translation {
	uint64_t samples;
	uint64_t judged;  /* of those, the ones whose source could tell */
	uint64_t waiting; /* of those, the ones that missed the TLB */
	uint64_t small_pages, huge_pages;
};

enum translation_verdict {
	TRANSLATION_CANNOT_TELL,
	TRANSLATION_NO_WAIT,
	TRANSLATION_HUGE_PAGES_HELP, /* it waits, and is not known to be on huge pages */
	TRANSLATION_WAITS_ON_HUGE_PAGES,
};

/* Whether the hardware says of such a sample if it missed the TLB. */
bool translation_is_measured(enum source source, enum level level);
void translation_add(struct translation *translation, const struct profile *profile,
		     const struct sample *sample);
/* Of all the samples: for the timer a share of their time, and else of their accesses. */
double translation_share(const struct translation *translation);
enum translation_verdict translation_verdict(const struct translation *translation);
