/*
 * Any recording of a trace gives a profile that adds up, or an error. Unlike fuzz_perfdata, it
 * finds the program that its seeds trace, so that their packets are followed through real code.
 */
#include <stdlib.h>

#include "base/notice.h"
#include "input/input.h"
#include "input/perfdata/import.h"

static void ignore(const char *message, void *context)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *fuzzer = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *root = g_strconcat(fuzzer, ".root", NULL);
	struct input_options options = {
		.detail = { .callers = true, .cpus = true, .branches = true }, .symfs = root
	};

	if (!g_file_test(root, G_FILE_TEST_IS_DIR))
		abort();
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
