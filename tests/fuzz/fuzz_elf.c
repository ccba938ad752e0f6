#include "base/quantity.h"
#include "elf/debug_info.h"
#include "elf/symbols.h"
#include "memory_file.h"
#include "symbol/name_cache.h"

static bool check_name(const struct symbol *symbol, void *context)
{
	g_assert(strlen(symbol->name) > 0);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(binary) binary = binary_open(memory_file(data, size), NULL, -1, NULL);
	struct symbol symbol;

	if (!binary)
		return 0;

	struct name_cache *cache = name_cache_create(binary, 16 * MIB);

	/* The seeds have their code here. */
	for (uint64_t address = 0x1000; address < 0x1280; address += 13) {
		name_cache_get(cache, address);
		if (binary_function_at(binary, address, &symbol))
			g_assert(address - symbol.start < symbol.size);
	}
	name_cache_destroy(cache);
	binary_object_at(binary, 0x5000, &symbol);
	binary_thread_local_at(binary, 0, &symbol);
	binary_each_function(binary, check_name, NULL);
	binary_dwarf(binary);
	return 0;
}
