#include "decoders.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return check_decoder(EM_AARCH64, data, size);
}
