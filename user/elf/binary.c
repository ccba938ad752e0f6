#include "elf/binary.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "base/quantity.h"
#include "elf/internal.h"
#include "elf/section.h"

#define DEFAULT_LIMIT_BYTES (96 * MIB)

static struct segment segment_of(const Elf64_Phdr *header)
{
	return (struct segment){
		.address = header->p_vaddr,
		.offset = header->p_offset,
		.file_size = header->p_filesz,
		.memory_size = header->p_memsz,
		.alignment = header->p_align,
		.flags = header->p_flags,
	};
}

static struct binary *binary_from_image(struct image *image, const char *path, int root_fd)
{
	if (!image)
		return NULL;

	struct binary *binary = g_new0(struct binary, 1);

	binary->image = image;
	binary->path = g_strdup(path);
	binary->root_fd = root_fd >= 0 ? fcntl(root_fd, F_DUPFD_CLOEXEC, 0) : -1;
	/* Without its own root, the path must not be tried under ours. */
	if (root_fd >= 0 && binary->root_fd < 0)
		g_clear_pointer(&binary->path, g_free);
	binary->limit_bytes = DEFAULT_LIMIT_BYTES;
	binary->segments = g_array_new(false, false, sizeof(struct segment));
	for (size_t i = 0; i < image->segment_count; i++) {
		struct segment segment = segment_of(&image->segments[i]);

		if (image->segments[i].p_type == PT_LOAD)
			g_array_append_val(binary->segments, segment);
	}
	return binary;
}

struct binary *binary_open(int fd, const char *path, int root_fd, GError **error)
{
	struct binary *binary = binary_from_image(image_open(fd, error), path, root_fd);

	if (!binary && path)
		g_prefix_error(error, "%s: ", path);
	return binary;
}

struct binary *binary_open_vdso(uint8_t word_bytes, GError **error)
{
	const struct arch *arch = arch_native();
	bool is_ours = word_bytes == arch->word_bytes;
	const Elf64_Ehdr *header = is_ours ? GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR)) : NULL;
	int fd = !is_ours && arch->compat ? arch->host->copy_compat_vdso() : -1;

	if (fd >= 0)
		return binary_open(fd, NULL, -1, error);
	if (!header) {
		error_failed(error, "this kernel has no vDSO");
		return NULL;
	}

	/* The section headers come last. */
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);

	return binary_from_image(image_from_memory(header, size, error), NULL, -1);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	binary_attach(binary, NULL, NULL);
	binary_trim(binary);
	image_close(binary->alt_image);
	image_close(binary->debug_image);
	image_close(binary->image);
	close_fd(&binary->root_fd);
	g_array_unref(binary->segments);
	g_free(binary->debug_path);
	g_free(binary->path);
	g_free(binary);
}

const struct arch *binary_arch(const struct binary *binary)
{
	return binary->image->arch;
}

const char *binary_build_id(const struct binary *binary)
{
	return binary->image->build_id;
}

bool binary_has_build_id(const struct binary *binary, const char *recorded)
{
	const char *actual = binary_build_id(binary);
	size_t common = actual ? MIN(strlen(recorded), strlen(actual)) : 0;

	return common && strncmp(recorded, actual, common) == 0 &&
	       !recorded[common + strspn(recorded + common, "0")];
}

int binary_fd(const struct binary *binary)
{
	return binary->image->fd;
}

int binary_root_fd(const struct binary *binary)
{
	return binary->root_fd;
}

Elf *binary_elf(struct binary *binary)
{
	return binary->image->elf;
}

Elf *binary_debug_elf(struct binary *binary)
{
	struct image *image = binary_debug_image(binary);

	return image ? image->elf : NULL;
}

const struct segment *binary_segments(const struct binary *binary, size_t *count)
{
	*count = binary->segments->len;
	return (const struct segment *)binary->segments->data;
}

bool binary_find_segment(const struct binary *binary, uint32_t type, struct segment *segment)
{
	for (size_t i = 0; i < binary->image->segment_count; i++) {
		if (binary->image->segments[i].p_type == type) {
			*segment = segment_of(&binary->image->segments[i]);
			return true;
		}
	}
	return false;
}

uint64_t binary_entry_point(const struct binary *binary)
{
	return binary->image->header.e_entry;
}

bool binary_needs_libraries(const struct binary *binary)
{
	return image_dynamic_value(binary->image, DT_NEEDED);
}

bool binary_has_fixed_addresses(const struct binary *binary)
{
	return binary->image->header.e_type == ET_EXEC;
}

bool binary_find_section(const struct binary *binary, const char *name, struct segment *section)
{
	const Elf64_Shdr *header = image_section(binary->image, name);

	if (header)
		*section = (struct segment){ header->sh_addr, header->sh_offset, header->sh_size };
	return header;
}

GBytes *binary_section(struct binary *binary, const char *name, size_t limit_bytes,
		       uint64_t *address)
{
	GBytes *bytes = section_bytes(binary->image, name, limit_bytes, address);

	if (bytes || !binary_debug_image(binary))
		return bytes;
	return section_bytes(binary->debug_image, name, limit_bytes, address);
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->segments->len; i++) {
		const struct segment *segment = &g_array_index(binary->segments, struct segment, i);

		if (offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	return image_offset_of(binary->image, address, offset);
}

bool binary_read(struct binary *binary, uint64_t offset, void *buffer, size_t size)
{
	return image_read(binary->image, offset, buffer, size);
}

bool binary_has_changed(struct binary *binary)
{
	return image_has_changed(binary->image) || image_has_changed(binary->debug_image) ||
	       image_has_changed(binary->alt_image);
}

void binary_limit_memory(struct binary *binary, size_t bytes)
{
	binary->limit_bytes = bytes;
}

bool binary_affords(struct binary *binary, uint64_t bytes)
{
	binary->hit_limit |= bytes > binary->limit_bytes;
	return bytes <= binary->limit_bytes;
}

bool binary_hit_limit(const struct binary *binary)
{
	return binary->hit_limit;
}

size_t binary_bytes(const struct binary *binary)
{
	return binary->image->bytes + (binary->debug_image ? binary->debug_image->bytes : 0) +
	       symbols_bytes(binary->symbols) + debug_info_bytes(binary->debug_info) +
	       go_table_bytes(binary->go_table);
}

void binary_trim(struct binary *binary)
{
	g_clear_pointer(&binary->symbols, symbols_destroy);
	g_clear_pointer(&binary->debug_info, debug_info_destroy);
	g_clear_pointer(&binary->go_table, go_table_destroy);
	binary->hit_limit = false;
}

void binary_attach(struct binary *binary, void *cache, GDestroyNotify destroy)
{
	if (binary->cache)
		binary->destroy_cache(binary->cache);
	binary->cache = cache;
	binary->destroy_cache = destroy;
}
