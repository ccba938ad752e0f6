/* Any text gives at most one mapping a line, and each is a range with a name of one line. */
#include <glib.h>

#include "sys/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	struct maps_entry entry;
	size_t lines = 1;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n';
	for (char *rest = text; maps_next(&rest, &entry); lines--)
		g_assert(lines && entry.start < entry.end && !strchr(entry.name, '\n'));
	return 0;
}
