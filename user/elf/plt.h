/* Which function each x86-64 PLT entry jumps to. For user/elf only. */
#pragma once

#include "elf/image.h"

struct plt_entry {
	uint64_t start;
	uint64_t size;
	uint32_t symbol;   /* an index into .dynsym, or 0 */
	uint64_t resolver; /* if there is no symbol: the IFUNC that picks the target */
};

/* `slots` caches the image's relocations: it starts as NULL, and the caller unrefs it. */
bool plt_entry_at(const struct image *image, GArray **slots, uint64_t address,
		  struct plt_entry *entry);
