#include "symbol/function_starts.h"

#include "unwind/sources.h"

static GArray *list_functions(struct binary *binary, size_t limit_bytes)
{
	GArray *functions = g_array_new(false, false, sizeof(struct cfi_function));
	const struct cfi_function *function;
	struct sources sources;
	struct cfi *cfi;

	sources_init(&sources, binary, true, limit_bytes);
	for (uint64_t address = 0; (function = sources_next(&sources, address, &cfi));
	     address = function->start + function->size)
		g_array_append_vals(functions, function, 1);
	sources_deinit(&sources);
	return functions;
}

static int compare_function_with_address(const void *item, const void *key)
{
	const struct cfi_function *function = item;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? 1 : -(address - function->start >= function->size);
}

uint64_t function_starts_find(struct function_starts *starts, struct binary *binary,
			      uint64_t address, size_t limit_bytes)
{
	struct segment segment;
	uint64_t start, end;
	guint index;

	if (address >= starts->last_start && address < starts->last_end)
		return starts->last_start;
	if (binary_find_segment(binary, PT_GNU_EH_FRAME, &segment)) {
		if (!unwind_function_bounds_near(binary, &starts->window, address, &start, &end))
			return 0;
		starts->last_end = end;
		return starts->last_start = start;
	}
	/* GCC links a static program without the index. */
	if (!starts->listed)
		starts->listed = list_functions(binary, limit_bytes);
	if (!g_array_binary_search(starts->listed, &address, compare_function_with_address, &index))
		return 0;
	return g_array_index(starts->listed, struct cfi_function, index).start;
}

size_t function_starts_bytes(const struct function_starts *starts)
{
	return starts->listed ? starts->listed->len * sizeof(struct cfi_function) : 0;
}

void function_starts_deinit(struct function_starts *starts)
{
	g_clear_pointer(&starts->listed, g_array_unref);
}
