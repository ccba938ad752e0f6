/* The frames of a wait's stack that stand for no code. */
#pragma once

#include "profile/profile.h"

/* "[sleeping]" */
const struct location *state_frame(struct profile *profile, enum thread_state state);
/* "[woken by NAME]" */
const struct location *waker_frame(struct profile *profile, const char *name);
/* Stands between that and the waker's stack, if this lacks its root. */
const struct location *truncated_waker_frame(struct profile *profile);
