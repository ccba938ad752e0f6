#include "capture/memory/large_variables.h"

#include "capture/memory/library_thread_locals.h"
#include "elf/debug_info.h"
#include "elf/symbols.h"
#include "mem/deadline.h"
#include "mem/places.h"
#include "mem/variables.h"

#define LEAST_BYTES 4096
#define MAX_RANGES 1024
#define MAX_PARTS 256

struct variable_scan {
	struct binary *binary;
	GArray *ranges;
	GArray *variables; /* struct symbol, the large ones, without their names */
	bool fields;
	struct deadline deadline;
	struct globals *globals; /* made on first use */
	uint64_t named_end;	 /* the address after the last variable so far */
};

static void add_range(struct variable_scan *scan, uint64_t place, uint64_t size, uint64_t stride)
{
	struct range range = { place, place + size,
			       .stride = stride <= MAX_OFFSET_OBJECT_BYTES ? stride : 0 };

	if (size >= LEAST_BYTES && size < 1UL << (RANGE_CLASSES - 1) &&
	    place < PLACE_OF_THREAD_POINTER / 2 * 3 && scan->ranges->len < MAX_RANGES)
		g_array_append_val(scan->ranges, range);
}

/* A smaller variable keeps its offsets, so there is no need to read DWARF this early. */
static const struct global *find_global(struct variable_scan *scan, const struct symbol *symbol,
					bool thread_local)
{
	if (!scan->fields || symbol->size <= MAX_OFFSET_OBJECT_BYTES)
		return NULL;
	if (!scan->globals && binary_dwarf(scan->binary))
		scan->globals = globals_create(binary_dwarf(scan->binary));
	return scan->globals ? globals_at(scan->globals, symbol->start, thread_local) : NULL;
}

static void add_variable(struct variable_scan *scan, const struct symbol *symbol, uint64_t place,
			 bool thread_local)
{
	const struct global *global = find_global(scan, symbol, thread_local);
	struct type_part part = {};

	if (!global || global->address != symbol->start) {
		add_range(scan, place, symbol->size, 0);
		return;
	}

	Dwarf_Die type = global->variable.type;

	for (int i = 0;
	     i < MAX_PARTS && part.next < global->size && !deadline_has_passed(scan->deadline);
	     i++) {
		type_find_part(&type, part.next, NULL, &part);
		if (!part.in_array)
			continue;
		add_range(scan, place + part.array_offset, part.array_size, part.array_stride);
		part.next = MAX(part.next, part.array_offset + part.array_size);
	}
}

static void add_gap(struct variable_scan *scan, uint64_t end)
{
	size_t count;
	const struct segment *segments = binary_segments(scan->binary, &count);

	for (size_t i = 0; i < count && end - scan->named_end >= LEAST_BYTES; i++) {
		uint64_t low = MAX(scan->named_end, segments[i].address);
		uint64_t high = MIN(end, segments[i].address + segments[i].memory_size);

		if (low < high)
			add_range(scan, low - segments[i].address + segments[i].offset, high - low,
				  0);
	}
}

static bool visit_symbol(const struct symbol *symbol, void *context)
{
	struct variable_scan *scan = context;

	if (symbol->start < scan->named_end)
		return true;
	add_gap(scan, symbol->start);
	scan->named_end = symbol->start + symbol->size;
	if (symbol->size >= LEAST_BYTES)
		g_array_append_val(scan->variables, *symbol);
	return true;
}

/* A variable of LEAST_BYTES holds one of these offsets. */
static void add_thread_locals(struct variable_scan *scan, const struct space *space)
{
	struct symbol symbol;
	uint64_t offset = 0;

	for (int i = 0; i < MAX_RANGES && offset < space->thread_local_bytes; i++) {
		uint64_t next = offset + LEAST_BYTES;

		if (binary_thread_local_at(scan->binary, offset, &symbol)) {
			if (symbol.size >= LEAST_BYTES)
				add_variable(scan, &symbol,
					     space->thread_local_start + symbol.start, true);
			next = MAX(next, symbol.start + symbol.size);
		}
		offset = next;
	}
}

GArray *large_variables_list(struct binary *binary, bool fields, struct space *space)
{
	g_autoptr(GArray) variables = g_array_new(false, false, sizeof(struct symbol));
	struct variable_scan scan = { binary, g_array_new(false, false, sizeof(struct range)),
				      variables, fields, deadline_begin() };
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);
	struct thread_block block = thread_block_of(binary);
	uint64_t place;

	for (size_t i = 0; i < count; i++)
		space->segments_end =
			MAX(space->segments_end, segments[i].offset + segments[i].memory_size);
	space->thread_local_start = PLACE_OF_THREAD_POINTER - block.distance;
	space->thread_local_bytes = block.bytes;
	space->library = library_thread_locals_find(binary);
	binary_each_object(binary, visit_symbol, &scan);
	add_gap(&scan, UINT64_MAX);
	for (guint i = 0; i < variables->len; i++) {
		const struct symbol *symbol = &g_array_index(variables, struct symbol, i);

		if (data_offset_of(binary, symbol->start, &place))
			add_variable(&scan, symbol, place, false);
	}
	add_thread_locals(&scan, space);
	globals_destroy(scan.globals);
	release_if_large(binary);
	return scan.ranges;
}
