/* A map that is read in two halves gives the names that it gives when it is read at once. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "elf/safe_open.h"
#include "symbol/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t addresses[] = { 0, 1, 0x10, 0x100, 0x7f00001000, UINT64_MAX };
	char *grown_names[G_N_ELEMENTS(addresses)], *whole_names[G_N_ELEMENTS(addresses)];
	char path[] = "/tmp/hotmap-XXXXXX";
	autoclose int root = safe_open_directory(-1, mkdtemp(path));

	mkdirat(root, "tmp", 0700);

	autoclose int fd = openat(root, "tmp/perf-1.map", O_CREAT | O_WRONLY, 0600);
	g_autoptr(perf_map) grown = perf_map_create(root, 1, getuid());
	g_autoptr(perf_map) whole = perf_map_create(root, 1, getuid());

	g_assert(write(fd, data, size / 2) >= 0);
	perf_map_name(grown, addresses, 0, grown_names);
	g_assert(write(fd, data + size / 2, size - size / 2) >= 0);
	perf_map_name(grown, addresses, G_N_ELEMENTS(addresses), grown_names);
	perf_map_name(whole, addresses, G_N_ELEMENTS(addresses), whole_names);
	unlinkat(root, "tmp/perf-1.map", 0);
	unlinkat(root, "tmp", AT_REMOVEDIR);
	rmdir(path);
	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
		g_assert(!g_strcmp0(grown_names[i], whole_names[i]));
		g_free(grown_names[i]);
		g_free(whole_names[i]);
	}
	return 0;
}
