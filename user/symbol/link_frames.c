#include "symbol/link_frames.h"

#include "symbol/skid.h"

/* Instructions are aligned, and a caller's frame is at the last byte of its call. */
static bool was_interrupted(const struct location *location)
{
	return location->offset % 2 == 0;
}

static bool has_false_caller(const struct stack *frame)
{
	const struct location *location = frame->location;

	return frame->caller && location->module->kind == MODULE_KERNEL &&
	       was_interrupted(location) && !was_interrupted(frame->caller->location) &&
	       locations_share_function(location, frame->caller->location);
}

static bool resolve_key(struct sample_key *key, void *profile)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	const struct stack *rest = key->stack;
	guint above_rest = 0;

	for (const struct stack *frame = key->stack; frame; frame = frame->caller) {
		g_ptr_array_add(kept, (void *)frame->location);
		if (has_false_caller(frame)) {
			frame = frame->caller;
			rest = frame->caller;
			above_rest = kept->len;
		}
	}
	while (above_rest)
		rest = profile_stack(profile, rest, kept->pdata[--above_rest]);
	key->stack = rest;
	return true;
}

void link_frames_resolve(struct profile *profile, const struct arch *arch)
{
	if (arch && arch->chains_have_link_register)
		profile_rekey(profile, resolve_key, profile);
}
