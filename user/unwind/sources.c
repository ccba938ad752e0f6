#include "unwind/sources.h"

#include "arch/arch.h"

/*
 * For a file without section headers: from where PT_GNU_EH_FRAME points to the end of that
 * segment. A record of length 0 ends the section.
 */
static GBytes *eh_frame_by_segments(struct binary *binary, size_t limit_bytes, uint64_t *address,
				    bool *too_large)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);
	struct segment header;
	uint8_t start[12];

	if (!binary_find_segment(binary, PT_GNU_EH_FRAME, &header) ||
	    !binary_read(binary, header.offset, start, sizeof(start)) ||
	    !cfi_address_from_header(cursor_over(start, sizeof(start)), header.address, address))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		uint64_t into = *address - segments[i].address;
		uint64_t size = segments[i].file_size - into;
		g_autofree void *data = NULL;

		if (into >= segments[i].file_size)
			continue;
		*too_large = size > limit_bytes;
		data = *too_large ? NULL : g_malloc(size);
		if (!data || !binary_read(binary, segments[i].offset + into, data, size))
			return NULL;
		return g_bytes_new_take(g_steal_pointer(&data), size);
	}
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct cfi_function *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void index_source(struct source *source)
{
	struct cfi_function function;
	size_t position = 0;

	if (source->bytes)
		source->cfi.data = g_bytes_get_data(source->bytes, &source->cfi.size);
	source->functions = g_array_new(false, false, sizeof(function));
	while (cfi_next_function(&source->cfi, &position, &function))
		g_array_append_val(source->functions, function);
	g_array_sort(source->functions, compare_functions);
}

bool sources_init(struct sources *sources, struct binary *binary, bool with_debug_frame,
		  size_t limit_bytes)
{
	struct source *eh = &sources->each[0], *debug = &sources->each[1];
	bool too_large = false;

	*sources = (struct sources){ .each[0].cfi.is_eh_frame = true };
	eh->cfi.arch = debug->cfi.arch = binary_arch(binary)->unwinding;
	eh->bytes = binary_section(binary, ".eh_frame", limit_bytes, &eh->cfi.address);
	if (!eh->bytes)
		eh->bytes = eh_frame_by_segments(binary, limit_bytes, &eh->cfi.address, &too_large);
	if (with_debug_frame)
		debug->bytes = binary_section(binary, ".debug_frame", limit_bytes, NULL);
	index_source(eh);
	index_source(debug);
	return !too_large;
}

void sources_deinit(struct sources *sources)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources->each); i++) {
		g_bytes_unref(sources->each[i].bytes);
		g_array_unref(sources->each[i].functions);
	}
}

static const struct cfi_function *peek(struct source *source, uint64_t address)
{
	for (; source->next < source->functions->len; source->next++) {
		const struct cfi_function *function =
			&g_array_index(source->functions, struct cfi_function, source->next);

		if (function->start >= address)
			return function;
	}
	return NULL;
}

const struct cfi_function *sources_next(struct sources *sources, uint64_t address, struct cfi **cfi)
{
	const struct cfi_function *first = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(sources->each); i++) {
		const struct cfi_function *function = peek(&sources->each[i], address);

		if (function && (!first || function->start < first->start)) {
			first = function;
			*cfi = &sources->each[i].cfi;
		}
	}
	return first;
}

void sources_rewind(struct sources *sources)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources->each); i++)
		sources->each[i].next = 0;
}
