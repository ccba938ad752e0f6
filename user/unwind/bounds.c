#include "unwind/bounds.h"

#include <dwarf.h>

/* .eh_frame_hdr, in the encodings that every x86-64 linker chooses. */
struct index_header {
	uint8_t version, section_encoding, count_encoding, entry_encoding;
	int32_t section;
	uint32_t count;
};

/* Both are relative to the index. */
struct index_entry {
	int32_t start, fde;
};

struct fde_head {
	uint32_t length, cie;
	int32_t start; /* relative to this field */
	uint32_t size;
};

/* The last entry that starts at or before the address. */
static bool find_entry(struct binary *binary, const struct segment *index, uint64_t address,
		       struct index_entry *found)
{
	struct index_header header;
	uint64_t low = 0;

	if (!binary_read(binary, index->offset, &header, sizeof(header)) || header.version != 1 ||
	    header.section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (uint64_t high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;
		struct index_entry entry;

		if (!binary_read(binary, index->offset + sizeof(header) + middle * sizeof(entry),
				 &entry, sizeof(entry)))
			return false;
		if (index->address + entry.start > address) {
			high = middle;
		} else {
			low = middle + 1;
			*found = entry;
		}
	}
	return low > 0;
}

bool unwind_function_bounds(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct index_entry entry = { 0 };
	struct segment index;
	struct fde_head fde;
	uint64_t offset;

	if (!binary_find_segment(binary, PT_GNU_EH_FRAME, &index) ||
	    !find_entry(binary, &index, address, &entry) ||
	    !binary_offset_of(binary, index.address + entry.fde, &offset) ||
	    !binary_read(binary, offset, &fde, sizeof(fde)))
		return false;
	*start = index.address + entry.start;
	*end = *start + fde.size;
	/* The two starts agree only if the FDE has the usual encoding. */
	return index.address + entry.fde + offsetof(struct fde_head, start) + fde.start == *start &&
	       address < *end;
}
