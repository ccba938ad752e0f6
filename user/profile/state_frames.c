#include "profile/state_frames.h"

#include "profile/names.h"

static const struct location *bracketed(struct profile *profile, const char *before,
					const char *name)
{
	g_autofree char *text = g_strdup_printf("[%s%s]", before, name);
	struct location location = {
		.module = profile_module(profile, &(struct module){ .kind = MODULE_STATE }),
		.lines = &(struct source_line){ .function = text },
		.line_count = 1,
	};

	return profile_named_location(profile, &location);
}

const struct location *state_frame(struct profile *profile, enum thread_state state)
{
	return bracketed(profile, "", state_names[state]);
}

const struct location *waker_frame(struct profile *profile, const char *name)
{
	return bracketed(profile, "woken by ", name);
}

const struct location *truncated_waker_frame(struct profile *profile)
{
	return bracketed(profile, "", "truncated");
}
