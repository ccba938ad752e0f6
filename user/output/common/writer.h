/* What every format implements. output/format.c has the table of them. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"
#include "base/error.h"

/* Errors of the stream are left in it, for whoever commits it. */
typedef bool profile_writer(const struct profile *profile, const struct view *view, FILE *stream,
			    GError **error);

/* What the writer gives in the default view, in memory. */
GBytes *profile_write_bytes(profile_writer *write, const struct profile *profile, GError **error);
