/* What the fuzzers of perf.data share. */
#pragma once

#include <stdlib.h>

#include "base/notice.h"
#include "input/input.h"
#include "input/perfdata/import.h"

static inline void ignore(const char *message, void *context)
{
}

/* Aborts unless the input gives a profile that adds up, or an error. Returns as a fuzzer does. */
static inline int read_perfdata(const uint8_t *data, size_t size,
				const struct input_options *options)
{
	if (!perfdata_recognises(data, size))
		return -1;
	notice_redirect(ignore, NULL);

	g_autoptr(FILE) stream = fmemopen((void *)data, size, "r");
	g_autoptr(GError) error = NULL;
	g_autoptr(profile) profile = perfdata_read(stream, "input", options, &error);

	if (!profile == !error)
		abort();
	if (profile && profile->accounting.taken !=
			       profile->accounting.shown + tally_sum(profile->accounting.lost))
		abort();
	return 0;
}
