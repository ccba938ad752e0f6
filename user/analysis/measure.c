#include "analysis/measure.h"

#include "analysis/rows.h"
#include "profile/waits.h"

bool weights_compare(const struct profile *profile)
{
	uint32_t tagged_ops = 0;
	bool has_weight = !profile->samples->len;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		enum source source = event_or_default(profile, sample->key.event)->source;

		has_weight |= sample->values.weight > 0;
		if (source == SOURCE_PEBS || source == SOURCE_MARKED)
			tagged_ops |= 1U << sample->key.op;
	}
	return has_weight && !(tagged_ops & 1U << OP_LOAD && tagged_ops & 1U << OP_STORE);
}

bool weights_add_up(const struct profile *profile)
{
	uint8_t one, other;

	return weights_compare(profile) && !series_find_two(profile, &one, &other);
}

bool periods_differ(const struct profile *profile)
{
	return profile_has_samples_of(profile, true) || periods_need_note(profile);
}

bool periods_need_note(const struct profile *profile)
{
	const struct sample_values *firsts[PROFILE_MAX_EVENTS] = {};

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct sample_values **first =
			&firsts[event_series(profile, sample->key.event)];

		if (event_or_default(profile, sample->key.event)->waits)
			continue;
		if (!*first)
			*first = &sample->values;
		else if ((unsigned __int128)(*first)->weight * sample->values.samples !=
			 (unsigned __int128)sample->values.weight * (*first)->samples)
			return true;
	}
	return false;
}

const char *weight_name(const struct profile_event *event)
{
	if (source_is_estimate(event->source) || g_strcmp0(event->unit, "nanoseconds") == 0)
		return "time";
	if (event->source == SOURCE_FAULTS)
		return "faults";
	return source_is_measured(event->source) ? "accesses" : "events";
}
