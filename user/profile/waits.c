#include "profile/waits.h"

struct wait_stack wait_stack_of(const struct sample_key *key)
{
	struct wait_stack parts = { key->stack };
	const struct stack *inner = NULL;

	for (const struct stack *at = key->stack; key->state && at; at = at->caller) {
		if (!location_is_state(at->location))
			continue;
		parts = (struct wait_stack){ at->caller, inner };
		inner = at;
	}
	return parts;
}

static bool event_waits(const struct profile *profile, guint event)
{
	return event < profile->events->len && profile_event(profile, event)->waits;
}

bool profile_has_event_of(const struct profile *profile, bool waits)
{
	for (guint i = 0; i < MAX(profile->events->len, 1); i++)
		if (event_waits(profile, i) == waits)
			return true;
	return false;
}

bool profile_has_samples_of(const struct profile *profile, bool waits)
{
	if (!profile_has_event_of(profile, waits))
		return false;
	for (guint i = 0; i < profile->samples->len; i++)
		if (event_waits(profile, profile_sample(profile, i)->key.event) == waits)
			return true;
	return false;
}

bool profile_is_of_waits(const struct profile *profile)
{
	return !profile_has_event_of(profile, false) ||
	       (profile->samples->len && !profile_has_samples_of(profile, false));
}

static bool renumber_event(struct sample_key *key, void *context)
{
	int number = ((const int *)context)[key->event];

	key->event = number;
	return number >= 0;
}

static bool renumber_branch_event(struct branch_key *key, void *context)
{
	int number = ((const int *)context)[key->event];

	key->event = number;
	return number >= 0;
}

void profile_keep_events_of(struct profile *profile, bool waits)
{
	struct profile_event *events = (struct profile_event *)profile->events->data;
	int numbers[PROFILE_MAX_EVENTS] = { waits ? -1 : 0 };
	guint kept = 0;

	for (guint i = 0; i < profile->events->len; i++) {
		numbers[i] = events[i].waits == waits ? (int)kept : -1;
		if (numbers[i] >= 0)
			events[kept++] = events[i];
	}
	g_array_set_size(profile->events, kept);
	profile_rekey(profile, renumber_event, numbers);
	profile_rekey_branches(profile, renumber_branch_event, numbers);
	if (!waits) {
		g_tree_remove_all(profile->accounting.time_ns);
		profile->accounting.reused_stack_ns = 0;
	}
}
