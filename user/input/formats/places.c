#include "input/formats/places.h"

#include "base/text.h"
#include "input/formats/limits.h"

enum module_kind module_kind_of_mapping(const char *path, uint64_t start)
{
	if (!path)
		return MODULE_UNKNOWN;
	/* A kernel module is "[NAME]", at an address in the upper half. */
	if (g_str_has_prefix(path, "[kernel") ||
	    (*path == '[' && (int64_t)start < 0 && strcmp(path, "[vsyscall]") != 0))
		return MODULE_KERNEL;
	return MODULE_FILE;
}

bool place_check_lines(size_t count, GError **error)
{
	return count <= INPUT_MOST_INLINED ||
	       error_failed(error, "more than %d inlined frames at one address, which is the limit",
			    INPUT_MOST_INLINED);
}

struct place place_of(struct profile *profile, const struct location *location)
{
	struct place place = { profile_named_location(profile, location) };

	if (location->module->path && !location->line_count)
		place.name_bytes = strlen(location->module->path);
	for (uint32_t i = 0; i < location->line_count; i++)
		place.name_bytes += strlen(location->lines[i].function);
	return place;
}

bool place_stack_add(struct place_stack *stack, struct profile *profile, const struct place *place,
		     GError **error)
{
	if (!place || !place->location)
		return true;
	if ((stack->name_bytes += place->name_bytes) > INPUT_MOST_RECORD_BYTES)
		return error_failed(
			error, "a stack whose names take more than %lu MiB, which is the limit",
			INPUT_MOST_RECORD_BYTES / MIB);
	if ((stack->frames += MAX(place->location->line_count, 1)) > INPUT_MOST_FRAMES)
		return error_failed(error, "a stack of more than %s frames, which is the limit",
				    COUNT_TEXT(INPUT_MOST_FRAMES));
	stack->stack = profile_stack(profile, stack->stack, place->location);
	return true;
}
