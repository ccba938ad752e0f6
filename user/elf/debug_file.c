/*
 * Finds the other files that describe a binary. The binary chooses their names, so a file is used
 * only if its build ID or checksum shows that it belongs.
 */
#include <elfutils/debuginfod.h>
#include <lzma.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/quantity.h"
#include "elf/internal.h"
#include "elf/safe_open.h"
#include "elf/section.h"

#define MAX_LINK_BYTES (PATH_MAX + BUILD_ID_MAX_BYTES)
#define MAX_CHECKSUMMED_BYTES (1024 * MIB)
#define MAX_MINI_IMAGE_BYTES (32 * MIB)
#define XZ_MEMORY_BYTES (80 * MIB) /* what xz -9 reserves */
#define SERVER_SILENCE_US (10 * G_USEC_PER_SEC)

bool image_has_dwarf(const struct image *image)
{
	return image &&
	       (image_section(image, ".debug_info") || image_section(image, ".zdebug_info"));
}

/* Takes over fd. */
static struct image *open_with_build_id(int fd, const char *build_id)
{
	g_autoptr(image) image = image_open(fd, NULL);

	return image && !g_strcmp0(image->build_id, build_id) ? g_steal_pointer(&image) : NULL;
}

static struct image *open_by_build_id(int root_fd, const char *build_id)
{
	if (!build_id)
		return NULL;

	g_autofree char *path =
		g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	struct image *image = open_with_build_id(safe_open(root_fd, path), build_id);

	return image || root_fd < 0 ? image : open_with_build_id(safe_open(-1, path), build_id);
}

static bool has_checksum(const struct image *image, uint32_t expected)
{
	uint8_t buffer[64 * KIB];
	uLong checksum = 0;

	if (image->size > MAX_CHECKSUMMED_BYTES)
		return false;
	for (uint64_t at = 0; at < image->size; at += sizeof(buffer)) {
		size_t size = MIN(sizeof(buffer), image->size - at);

		if (!image_read(image, at, buffer, size))
			return false;
		checksum = crc32(checksum, buffer, size);
	}
	return checksum == expected;
}

static struct image *open_linked(struct binary *binary, const char *path, uint32_t checksum)
{
	g_autoptr(image) image = image_open(safe_open(binary->root_fd, path), NULL);
	const char *build_id = binary->image->build_id;

	/* The link may name the binary itself, whose debug file lies in another directory. */
	if (!image || !(image_has_dwarf(image) || image_section_of_type(image, SHT_SYMTAB)) ||
	    !strcmp(path, binary->path))
		return NULL;
	if (build_id && image->build_id ? strcmp(build_id, image->build_id) != 0
					: !has_checksum(image, checksum))
		return NULL;
	binary->debug_path = g_strdup(path);
	return g_steal_pointer(&image);
}

static struct cursor cursor_over_bytes(GBytes *bytes)
{
	return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
		     : cursor_over(NULL, 0);
}

static struct image *open_by_link(struct binary *binary)
{
	g_autoptr(GBytes) bytes =
		section_bytes(binary->image, ".gnu_debuglink", MAX_LINK_BYTES, NULL);
	struct cursor link = cursor_over_bytes(bytes);
	const char *name = cursor_string(&link);

	if (!name || strchr(name, '/') || !binary->path)
		return NULL;
	cursor_take(&link, -(strlen(name) + 1) & 3);

	uint32_t checksum = cursor_u32(&link);
	g_autofree char *directory = g_path_get_dirname(binary->path);
	const char *const places[] = { "%s/%s", "%s/.debug/%s", DEBUG_DIRECTORY "/%s/%s" };
	struct image *image = NULL;

	for (size_t i = 0; !image && !link.failed && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_strdup_printf(places[i], directory, name);

		image = open_linked(binary, path, checksum);
	}
	return image;
}

struct image *binary_debug_image(struct binary *binary)
{
	if (binary->sought_debug_image)
		return binary->debug_image;
	binary->sought_debug_image = true;
	if (image_has_dwarf(binary->image) && image_section_of_type(binary->image, SHT_SYMTAB))
		return NULL;
	binary->debug_image = open_by_build_id(binary->root_fd, binary->image->build_id);
	if (!binary->debug_image)
		binary->debug_image = open_by_link(binary);
	return binary->debug_image;
}

struct image *binary_dwarf_image(struct binary *binary)
{
	if (image_has_dwarf(binary->image))
		return binary->image;
	return image_has_dwarf(binary_debug_image(binary)) ? binary->debug_image : NULL;
}

/* The build ID of the file that dwz made, or NULL. `path` gets where it is said to be. */
static char *read_alt_link(struct binary *binary, char **path)
{
	const struct image *image = binary_dwarf_image(binary);
	g_autoptr(GBytes) bytes =
		image ? section_bytes(image, ".gnu_debugaltlink", MAX_LINK_BYTES, NULL) : NULL;
	struct cursor link = cursor_over_bytes(bytes);
	const char *name = cursor_string(&link);
	const char *beside = image == binary->image ? binary->path : binary->debug_path;

	if (!name)
		return NULL;
	if (path && name[0] == '/' && binary->path) {
		*path = g_strdup(name);
	} else if (path && beside) {
		g_autofree char *directory = g_path_get_dirname(beside);

		*path = g_build_filename(directory, name, NULL);
	}
	return build_id_text(link.at, link.left);
}

struct image *binary_alt_image(struct binary *binary)
{
	if (binary->alt_image)
		return binary->alt_image;

	g_autofree char *path = NULL;
	g_autofree char *build_id = read_alt_link(binary, &path);

	binary->alt_image = open_by_build_id(binary->root_fd, build_id);
	if (!binary->alt_image && build_id && path)
		binary->alt_image = open_with_build_id(safe_open(binary->root_fd, path), build_id);
	/* Distributions put it beside the debug file, which may be ours and not the container's. */
	if (!binary->alt_image && build_id && path && binary->debug_image && !binary->debug_path &&
	    g_str_has_prefix(path, DEBUG_DIRECTORY "/")) {
		autoclose int directory = safe_open_directory(-1, DEBUG_DIRECTORY);

		if (directory >= 0)
			binary->alt_image = open_with_build_id(
				safe_open(directory, path + strlen(DEBUG_DIRECTORY)), build_id);
	}
	return binary->alt_image;
}

struct image *binary_open_mini_image(struct binary *binary)
{
	g_autoptr(GBytes) packed =
		section_bytes(binary->image, ".gnu_debugdata", MAX_MINI_IMAGE_BYTES, NULL);
	/* Only the pages that are written take memory. */
	g_autofree uint8_t *contents = packed ? g_try_malloc(MAX_MINI_IMAGE_BYTES) : NULL;
	uint64_t memory_bytes = XZ_MEMORY_BYTES;
	size_t consumed = 0, size = 0;

	if (!contents ||
	    lzma_stream_buffer_decode(&memory_bytes, 0, NULL, g_bytes_get_data(packed, NULL),
				      &consumed, g_bytes_get_size(packed), contents, &size,
				      MAX_MINI_IMAGE_BYTES) != LZMA_OK)
		return NULL;
	return image_from_memory(contents, size, NULL);
}

struct download {
	long bytes;
	int64_t progressed_us;
	bool stalled;
};

static int give_up_on_silence(debuginfod_client *client, long bytes, long total)
{
	struct download *download = debuginfod_get_user_data(client);
	int64_t now_us = g_get_monotonic_time();

	/* With no URL yet, the first number merely counts the library's polls. */
	if (debuginfod_get_url(client) && bytes != download->bytes) {
		download->bytes = bytes;
		download->progressed_us = now_us;
	}
	download->stalled = now_us - download->progressed_us > SERVER_SILENCE_US;
	return download->stalled;
}

static bool has_servers(void)
{
	const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && *urls;
}

bool debuginfod_download(const char *build_id, const char *source, int *fd, GError **error)
{
	*fd = -1;
	if (!has_servers())
		return true;

	const unsigned char *id = (const unsigned char *)build_id;
	struct download progress = { .progressed_us = g_get_monotonic_time() };
	debuginfod_client *client = debuginfod_begin();

	if (!client)
		return error_errno(error, "cannot start a debuginfod client");
	debuginfod_set_user_data(client, &progress);
	if (!g_getenv(DEBUGINFOD_TIMEOUT_ENV_VAR))
		debuginfod_set_progressfn(client, give_up_on_silence);

	int result = source ? debuginfod_find_source(client, id, 0, source, NULL)
			    : debuginfod_find_debuginfo(client, id, 0, NULL);

	debuginfod_end(client);
	if (result < 0 && (result != -ENOENT || progress.stalled))
		return error_failed(error, "no answer from DEBUGINFOD_URLS: %s",
				    g_strerror(progress.stalled ? ETIMEDOUT : -result));
	*fd = MAX(result, -1);
	return true;
}

/* Leaves *image alone if the servers do not have the file. */
static bool download(const char *build_id, struct image **image, GError **error)
{
	int fd;

	if (!debuginfod_download(build_id, NULL, &fd, error))
		return false;

	struct image *found = open_with_build_id(fd, build_id);

	if (found) {
		image_close(*image);
		*image = found;
	}
	return true;
}

bool binary_fetch_debug_file(struct binary *binary, GError **error)
{
	if (binary->asked_servers || !has_servers() || !binary->image->build_id ||
	    !(binary->path || binary->has_downloaded))
		return true;
	binary_trim(binary);
	if (!binary_dwarf_image(binary) &&
	    !download(binary->image->build_id, &binary->debug_image, error))
		return false;

	g_autofree char *alt_id = binary_alt_image(binary) ? NULL : read_alt_link(binary, NULL);

	binary->asked_servers = !alt_id || download(alt_id, &binary->alt_image, error);
	return binary->asked_servers;
}
