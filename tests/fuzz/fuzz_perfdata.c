/* Any bytes give a profile that adds up, or an error. */
#include "read_perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* No binary is found under this root, so the paths in the input open nothing. */
	struct input_options options = {
		.detail = { true, true, true, true, false, GRAIN_BYTE },
		.symfs = "/proc/self/fdinfo",
	};

	return read_perfdata(data, size, &options);
}
