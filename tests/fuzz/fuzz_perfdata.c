/* Any bytes give a profile that adds up, or an error. */
#include <stdlib.h>

#include "base/notice.h"
#include "input/input.h"
#include "input/perfdata/import.h"

static void ignore(const char *message, void *context)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No binary is found under this root, so the paths in the input open nothing. */
	struct input_options options = {
		.detail = { true, true, true, true, false, GRAIN_BYTE },
		.symfs = "/proc/self/fdinfo",
	};

	if (!perfdata_recognises(data, size))
		return -1;
	notice_redirect(ignore, NULL);

	g_autoptr(FILE) stream = fmemopen((void *)data, size, "r");
	g_autoptr(GError) error = NULL;
	g_autoptr(profile) profile = perfdata_read(stream, "input", &options, &error);

	if (!profile == !error)
		abort();
	if (profile && profile->accounting.taken !=
			       profile->accounting.shown + tally_sum(profile->accounting.lost))
		abort();
	return 0;
}
