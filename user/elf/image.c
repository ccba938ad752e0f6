#include "elf/image.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/quantity.h"

/* libelf allocates whatever the headers ask for, so they are checked first. */
#define MAX_SECTIONS 8192
#define MAX_SEGMENTS 1024
#define MAX_SECTION_NAMES_BYTES MIB
#define BYTES_PER_SECTION 400
#define MAX_NOTES_BYTES (16 * KIB)

bool image_read(const struct image *image, uint64_t offset, void *buffer, size_t size)
{
	if (offset > image->size || size > image->size - offset)
		return false;
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(image->fd, (char *)buffer + done, size - done, offset + done));

		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

const Elf64_Shdr *image_section_at(const struct image *image, size_t index)
{
	return index < image->section_count ? &image->sections[index] : NULL;
}

static bool has_contents(const struct image *image, const Elf64_Shdr *section)
{
	return section && section->sh_type != SHT_NOBITS && section->sh_size &&
	       section->sh_offset <= image->size &&
	       section->sh_size <= image->size - section->sh_offset;
}

const Elf64_Shdr *image_section(const struct image *image, const char *name)
{
	for (size_t i = 1; i < image->section_count; i++) {
		const Elf64_Shdr *section = image_section_at(image, i);

		if (has_contents(image, section) && !g_strcmp0(name, image->section_names[i]))
			return section;
	}
	return NULL;
}

const Elf64_Shdr *image_section_of_type(const struct image *image, uint32_t type)
{
	for (size_t i = 1; i < image->section_count; i++) {
		const Elf64_Shdr *section = image_section_at(image, i);

		if (has_contents(image, section) && section->sh_type == type)
			return section;
	}
	return NULL;
}

char *build_id_text(const uint8_t *id, size_t size)
{
	if (size < 2 || size > BUILD_ID_MAX_BYTES)
		return NULL;

	char *text = g_malloc(2 * size + 1);

	for (size_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", id[i]);
	return text;
}

static char *build_id_in_notes(const struct image *image, uint64_t offset, uint64_t size)
{
	uint8_t buffer[MAX_NOTES_BYTES];
	struct cursor notes = cursor_over(buffer, MIN(size, sizeof(buffer)));

	if (!image_read(image, offset, buffer, notes.left))
		return NULL;
	while (notes.left) {
		uint64_t name_size = cursor_u32(&notes);
		uint64_t id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, (name_size + 3) & ~3UL);
		const uint8_t *id = cursor_take(&notes, id_size);

		if (id && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
			return build_id_text(id, id_size);
		cursor_take(&notes, -id_size & 3);
	}
	return NULL;
}

static char *read_build_id(const struct image *image)
{
	const Elf64_Shdr *section = image_section(image, ".note.gnu.build-id");
	char *id = section ? build_id_in_notes(image, section->sh_offset, section->sh_size) : NULL;

	for (size_t i = 0; !id && i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_NOTE)
			id = build_id_in_notes(image, segment->p_offset, segment->p_filesz);
	}
	return id;
}

bool image_has_changed(const struct image *image)
{
	struct stat status;

	if (!image)
		return false;
	if (fstat(image->fd, &status) || (uint64_t)status.st_size != image->size)
		return true;
	if (!memcmp(&status.st_mtim, &image->modified, sizeof(image->modified)))
		return false;

	/* It may only have been touched. */
	g_autofree char *build_id = read_build_id(image);

	return !build_id || g_strcmp0(build_id, image->build_id);
}

static bool check_header(struct image *image, GError **error)
{
	Elf64_Ehdr header;
	Elf32_Ehdr narrow;

	if (!image_read(image, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return error_failed(error, "not an ELF file");
	image->arch = arch_of_elf(header.e_machine, 4 * header.e_ident[EI_CLASS]);
	if (!image->arch || header.e_ident[EI_DATA] != ELFDATA2LSB) {
		g_autofree char *known = arch_names();

		return error_failed(error, "not an %s ELF file", known);
	}
	if (header.e_ident[EI_CLASS] == ELFCLASS32) {
		memcpy(&narrow, &header, sizeof(narrow));
		header.e_shoff = narrow.e_shoff;
		header.e_shnum = narrow.e_shnum;
		header.e_phnum = narrow.e_phnum;
	}
	/* With no count but an offset, the count is elsewhere because it is huge. */
	if (header.e_shnum > MAX_SECTIONS || (!header.e_shnum && header.e_shoff) ||
	    header.e_phnum > MAX_SEGMENTS)
		return error_failed(error, "an ELF file with over %d sections or %d segments",
				    MAX_SECTIONS, MAX_SEGMENTS);
	return true;
}

static void read_segments(struct image *image)
{
	if (elf_getphdrnum(image->elf, &image->segment_count))
		image->segment_count = 0;
	image->segments = g_new(Elf64_Phdr, image->segment_count + 1);
	for (size_t i = 0; i < image->segment_count; i++)
		if (!gelf_getphdr(image->elf, (int)i, &image->segments[i]))
			image->segment_count = 0;
	image->bytes += 2 * image->segment_count * sizeof(Elf64_Phdr);
}

/* False if the file has no table of them that can be used. */
static bool read_sections(struct image *image)
{
	size_t count, names_index = image->header.e_shstrndx;
	Elf64_Shdr names;

	if (elf_getshdrnum(image->elf, &count))
		return false;
	image->bytes += count * BYTES_PER_SECTION;
	if (names_index >= count || !gelf_getshdr(elf_getscn(image->elf, names_index), &names) ||
	    names.sh_size > MAX_SECTION_NAMES_BYTES || names.sh_flags & SHF_COMPRESSED)
		return false;
	image->bytes += names.sh_size;
	image->section_count = count;
	image->sections = g_new0(Elf64_Shdr, count);
	image->section_names = g_new0(const char *, count);
	for (size_t i = 1; i < count; i++)
		if (gelf_getshdr(elf_getscn(image->elf, i), &image->sections[i]))
			image->section_names[i] =
				elf_strptr(image->elf, names_index, image->sections[i].sh_name);
	return true;
}

struct image *image_open(int fd, GError **error)
{
	g_autoptr(image) image = g_new0(struct image, 1);
	struct stat status;

	image->fd = fd;
	if (fd < 0 || fstat(fd, &status)) {
		error_errno(error, "cannot read the file");
		return NULL;
	}
	image->size = status.st_size;
	image->modified = status.st_mtim;
	if (!check_header(image, error))
		return NULL;
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(image->elf, &image->header)) {
		error_failed(error, "a malformed ELF file: %s", elf_errmsg(-1));
		return NULL;
	}
	image->bytes = KIB;
	read_segments(image);
	if (!read_sections(image))
		image_derive_sections(image);
	image->build_id = read_build_id(image);
	return g_steal_pointer(&image);
}

struct image *image_from_memory(const void *data, size_t size, GError **error)
{
	int fd = memfd_create("hotmap-elf", MFD_CLOEXEC);

	if (fd >= 0 && write(fd, data, size) != (ssize_t)size)
		close_fd(&fd);

	struct image *image = image_open(fd, error);

	if (image)
		image->bytes += size;
	return image;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	close_fd(&image->fd);
	g_free(image->segments);
	g_free(image->sections);
	g_free(image->section_names);
	g_free(image->build_id);
	g_free(image);
}
