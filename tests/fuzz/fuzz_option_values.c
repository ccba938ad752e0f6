/* The small parsers of what users, clients and folders give us: times, sizes, lists and names. */
#include <stdlib.h>

#include "agent/address.h"
#include "base/quantity.h"
#include "input/time_range.h"
#include "profile/cgroup_labels.h"
#include "sys/cpus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GArray) cpus = cpus_create();
	struct window window;
	uint64_t bytes;
	int64_t time_ns;

	if (!text)
		return 0;
	time_parse("time", text, &time_ns, NULL);
	cgroup_labels_of(text);
	host_is_loopback(text);
	if (quantity_parse_size("size", text, &bytes, NULL) && !bytes)
		abort();
	if (window_of_file_name(text, &window) && !g_str_has_suffix(text, "ms.pb.gz"))
		abort();
	if (cpus_parse(text, cpus) && !cpus->len)
		abort();
	return 0;
}
