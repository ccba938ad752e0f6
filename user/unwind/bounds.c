#include "unwind/bounds.h"

#include <dwarf.h>

/* .eh_frame_hdr, in the encodings that every x86-64 linker chooses. */
struct index_header {
	uint8_t version, section_encoding, count_encoding, entry_encoding;
	int32_t section;
	uint32_t count;
};

struct fde_head {
	uint32_t length, cie;
	int32_t start; /* relative to this field */
	uint32_t size;
};

/* Reads the part of the index around the address. */
static bool move_window(struct binary *binary, const struct segment *index, uint64_t address,
			struct bounds_window *window)
{
	struct index_header header;
	uint64_t entries = index->offset + sizeof(header), low = 0, high;

	window->count = 0;
	if (!binary_read(binary, index->offset, &header, sizeof(header)) || header.version != 1 ||
	    header.section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (high = header.count; high - low > BOUNDS_WINDOW_ENTRIES;) {
		uint64_t middle = (low + high) / 2;
		struct bounds_entry entry;

		if (!binary_read(binary, entries + middle * sizeof(entry), &entry, sizeof(entry)))
			return false;
		if (index->address + entry.start > address)
			high = middle;
		else
			low = middle;
	}
	if (!binary_read(binary, entries + low * sizeof(*window->entries), window->entries,
			 (high - low) * sizeof(*window->entries)))
		return false;
	window->count = high - low;
	return true;
}

/* The last entry that starts at or before the address. */
static bool find_entry(struct binary *binary, const struct segment *index, uint64_t address,
		       struct bounds_window *window, struct bounds_entry *found)
{
	const struct bounds_entry *entries = window->entries;
	bool is_inside = window->count && index->address + entries[0].start <= address &&
			 address < index->address + entries[window->count - 1].start;
	uint32_t after = 0;

	if (!is_inside && !move_window(binary, index, address, window))
		return false;
	while (after < window->count && index->address + entries[after].start <= address)
		*found = entries[after++];
	return after > 0;
}

bool unwind_function_bounds_near(struct binary *binary, struct bounds_window *window,
				 uint64_t address, uint64_t *start, uint64_t *end)
{
	struct bounds_entry entry = { 0 };
	struct segment index;
	struct fde_head fde;
	uint64_t offset;

	if (!binary_find_segment(binary, PT_GNU_EH_FRAME, &index) ||
	    !find_entry(binary, &index, address, window, &entry) ||
	    !binary_offset_of(binary, index.address + entry.fde, &offset) ||
	    !binary_read(binary, offset, &fde, sizeof(fde)))
		return false;
	*start = index.address + entry.start;
	*end = *start + fde.size;
	/* The two starts agree only if the FDE has the usual encoding. */
	return index.address + entry.fde + offsetof(struct fde_head, start) + fde.start == *start &&
	       address < *end;
}

bool unwind_function_bounds(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	return unwind_function_bounds_near(binary, &(struct bounds_window){}, address, start, end);
}
