/* A section's contents, read and decompressed only as far as they are needed. For user/elf only. */
#pragma once

#include "elf/image.h"

struct section {
	const struct image *image;
	uint64_t address;
	uint64_t size;	 /* decompressed */
	uint64_t offset; /* in the file, of what comes next if it is compressed */
	uint64_t end;
	uint32_t compression; /* ELFCOMPRESS_*, or 0 */
	uint64_t inflated;    /* how much of the start is there */
	struct inflater *inflater;
	uint8_t *has_page; /* if it is not compressed */
};

/* Leaves an empty section and returns false if there is none. Also finds the old .zdebug form. */
bool section_init(struct section *section, const struct image *image, const char *name);
void section_deinit(struct section *section);

/* How many bytes of memory section_fill would touch. */
uint64_t section_fill_cost(const struct section *section, uint64_t start, uint64_t end);
/*
 * Makes contents[start..end) valid, and never writes a byte twice. `contents` has room for the
 * whole section, and is the same each time.
 */
bool section_fill(struct section *section, uint8_t *contents, uint64_t start, uint64_t end);

/* The whole of it; NULL if it is absent, broken, or over limit bytes. address may be NULL. */
GBytes *section_bytes(const struct image *image, const char *name, size_t limit, uint64_t *address);
