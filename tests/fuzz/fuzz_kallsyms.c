#include "memory_file.h"
#include "symbol/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t addresses[] = { 0, 1, 0xffffffff81000010, UINT64_MAX };
	autoclose int fd = memory_file(data, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(kallsyms) kallsyms = kallsyms_create(path);
	struct kernel_symbol symbol;

	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
		if (kallsyms_function_at(kallsyms, addresses[i], &symbol) ||
		    kallsyms_object_at(kallsyms, addresses[i], &symbol))
			g_assert(*symbol.name && addresses[i] - symbol.start < symbol.size);
	}
	return 0;
}
