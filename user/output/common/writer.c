#include "output/common/writer.h"

#include <stdlib.h>

GBytes *profile_write_bytes(profile_writer *write, const struct profile *profile, GError **error)
{
	char *data = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&data, &size);
	bool written =
		write(profile, &(struct view){ .levels = profile->only_levels }, stream, error);

	if (fclose(stream) != 0 && written)
		written = error_errno(error, "cannot hold the output in memory");
	if (written)
		return g_bytes_new_take(data, size);
	free(data);
	return NULL;
}
