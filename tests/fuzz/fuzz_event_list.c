/* Any bytes as a vendor's JSON event list. */
#include "event/vendor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) events =
		vendor_list_parse((const char *)data, size, "list", size % 4, &error);

	g_assert(events ? events->len && !error : error != NULL);
	return 0;
}
