/* One ELF file: a binary, or a file with its debug information. For user/elf only. The headers and
 * tables of a 32-bit file are given in their 64-bit form. */
#pragma once

#include <libelf.h>
#include <time.h>

#include "arch/arch.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/error.h"

#define BUILD_ID_MAX_BYTES 64

struct image {
	int fd;
	Elf *elf;
	const struct arch *arch;
	uint64_t size; /* both as when it was opened */
	struct timespec modified;
	size_t bytes; /* of memory */
	Elf64_Ehdr header;
	Elf64_Phdr *segments;
	size_t segment_count;
	Elf64_Shdr *sections;
	const char **section_names; /* each may be NULL */
	size_t section_count;
	char *build_id; /* lower-case hex, or NULL */
};

/* Takes over fd, even on failure. An fd of -1 fails with errno's text. */
struct image *image_open(int fd, GError **error);
struct image *image_from_memory(const void *data, size_t size, GError **error);
void image_close(struct image *image);
DEFINE_AUTOPTR(image, image_close)

bool image_read(const struct image *image, uint64_t offset, void *buffer, size_t size);
/* Whether it was overwritten or cut since it was opened. False for NULL. */
bool image_has_changed(const struct image *image);
char *build_id_text(const uint8_t *id, size_t size);

const Elf64_Shdr *image_section_at(const struct image *image, size_t index);
/* These two find only a section whose contents are in the file. */
const Elf64_Shdr *image_section(const struct image *image, const char *name);
const Elf64_Shdr *image_section_of_type(const struct image *image, uint32_t type);

/* ".rela" or ".rel" with the suffix, or NULL. */
const Elf64_Shdr *image_relocations(const struct image *image, const char *suffix);
/* Of symbols or relocations. These three take NULL for an empty table. */
size_t image_entry_count(const struct image *image, const Elf64_Shdr *table);
/* Each reads up to `room` entries, and returns how many. */
size_t image_read_symbols(const struct image *image, const Elf64_Shdr *table, size_t first,
			  Elf64_Sym *symbols, size_t room);
size_t image_read_relocations(const struct image *image, const Elf64_Shdr *table, size_t first,
			      Elf64_Rela *relocations, size_t room);

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset);
/* Of a tag in PT_DYNAMIC; 0 if it is absent. */
uint64_t image_dynamic_value(const struct image *image, uint64_t tag);
/* Gives a file without section headers its .dynsym, .dynstr and .rela.dyn, from PT_DYNAMIC. */
void image_derive_sections(struct image *image);
