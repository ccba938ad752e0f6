#include "profile/translation.h"

#include "profile/names.h"

#define LEAST_JUDGED 30
/* Huge pages that save less than this are hard to tell from the noise of a run. */
#define LEAST_WAITING_SHARE 0.2

bool translation_is_measured(enum source source, enum level level)
{
	/* POWER's samples say nothing of the TLB. */
	return source_is_measured(source) && source != SOURCE_MARKED && level != LEVEL_UNKNOWN;
}

static bool is_judged(const struct profile *profile, const struct sample_key *key)
{
	return key->flags & (ACCESS_TRANSLATION_KNOWN | ACCESS_TLB_MISS) ||
	       (key->event < profile->events->len &&
		translation_is_measured(profile_event(profile, key->event)->source, key->level));
}

void translation_add(struct translation *translation, const struct profile *profile,
		     const struct sample *sample)
{
	const struct sample_key *key = &sample->key;
	uint64_t count = sample->values.samples;

	translation->samples += count;
	translation->judged += is_judged(profile, key) ? count : 0;
	translation->waiting += key->flags & ACCESS_TLB_MISS ? count : 0;
	translation->small_pages += key->flags & ACCESS_SMALL_PAGE ? count : 0;
	translation->huge_pages += key->flags & ACCESS_HUGE_PAGE ? count : 0;
}

double translation_share(const struct translation *translation)
{
	return (double)translation->waiting / (double)MAX(translation->samples, 1);
}

enum translation_verdict translation_verdict(const struct translation *translation)
{
	if (translation->judged < LEAST_JUDGED)
		return TRANSLATION_CANNOT_TELL;
	if (translation_share(translation) >= LEAST_WAITING_SHARE)
		return translation->huge_pages > translation->small_pages
			       ? TRANSLATION_WAITS_ON_HUGE_PAGES
			       : TRANSLATION_HUGE_PAGES_HELP;
	return translation->judged > translation->samples / 2 ? TRANSLATION_NO_WAIT
							      : TRANSLATION_CANNOT_TELL;
}
