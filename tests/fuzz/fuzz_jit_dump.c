/* A jitdump file that is read in two halves gives the names that it gives when it is read at once.
 */
#include "memory_file.h"
#include "symbol/jit_dump.h"

/* The seed has its code and its times here. */
static const uint64_t addresses[] = { 0, 0x10000000, 0x10000005, 0x10000105, UINT64_MAX };
#define COUNT G_N_ELEMENTS(addresses)
#define SINCE_NS 15
#define UNTIL_NS 25

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_name grown_names[COUNT], whole_names[COUNT];
	int fd = memory_file(data, size / 2);
	g_autoptr(jit_dump) grown = jit_dump_create(fd);
	g_autoptr(jit_dump) whole = jit_dump_create(memory_file(data, size));

	jit_dump_name(grown, SINCE_NS, UNTIL_NS, addresses, 0, grown_names);
	g_assert(write(fd, data + size / 2, size - size / 2) >= 0);
	jit_dump_name(grown, SINCE_NS, UNTIL_NS, addresses, COUNT, grown_names);
	jit_dump_name(whole, SINCE_NS, UNTIL_NS, addresses, COUNT, whole_names);
	for (size_t i = 0; i < COUNT; i++) {
		g_assert(!g_strcmp0(grown_names[i].function, whole_names[i].function));
		g_assert(!g_strcmp0(grown_names[i].file, whole_names[i].file));
		g_assert(grown_names[i].line == whole_names[i].line);
		jit_name_clear(&grown_names[i]);
		jit_name_clear(&whole_names[i]);
	}
	return 0;
}
