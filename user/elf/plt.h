/* Which function each PLT entry jumps to. For user/elf only. */
#pragma once

#include "elf/image.h"

struct plt_entry {
	uint64_t start;
	uint64_t size;
	uint32_t symbol;   /* an index into .dynsym, or 0 */
	uint64_t resolver; /* if there is no symbol: the IFUNC that picks the target */
};

struct plt {
	const struct image *image;
	const Elf64_Shdr *sections[4];
	GArray *slots; /* read on first use; the owner frees it */
};

struct plt plt_of(const struct image *image);
bool plt_entry_at(struct plt *plt, uint64_t address, struct plt_entry *entry);
