#include "profile/listing.h"

struct listing_line listing_line_of(const struct listing_instruction *instruction,
				    enum inlines inlines)
{
	if (inlines == INLINES_NONE && instruction->outer.file)
		return instruction->outer;
	if (inlines == INLINES_OWN && instruction->own.file)
		return instruction->own;
	return (struct listing_line){ instruction->file, instruction->source, instruction->line };
}

ptrdiff_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t low = 0, high = listing->instruction_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (listing->instructions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* The last one's length is not kept. */
	if (low && low == listing->instruction_count &&
	    listing->instructions[low - 1].address != address)
		return -1;
	return (ptrdiff_t)low - 1;
}
