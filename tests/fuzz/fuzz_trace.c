/*
 * Any recording of a trace gives a profile that adds up, or an error. Unlike fuzz_perfdata, it
 * finds the program that its seeds trace, so that their packets are followed through real code.
 */
#include "read_perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *fuzzer = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *root = g_strconcat(fuzzer, ".root", NULL);
	struct input_options options = {
		.detail = { .callers = true, .cpus = true, .branches = true }, .symfs = root
	};

	if (!g_file_test(root, G_FILE_TEST_IS_DIR))
		abort();
	return read_perfdata(data, size, &options);
}
