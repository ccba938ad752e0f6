/* One ELF file: a binary, or a file with its debug information. For user/elf only. */
#pragma once

#include <libelf.h>
#include <time.h>

#include "arch/arch.h"
#include "base/cleanup.h"
#include "base/error.h"

#define BUILD_ID_MAX_BYTES 64

struct image {
	int fd;
	Elf *elf;
	const struct arch *arch;
	uint64_t size; /* both as when it was opened */
	struct timespec modified;
	size_t bytes; /* of memory */
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segments;
	size_t segment_count;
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
