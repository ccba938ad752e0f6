/* What the parts of user/elf share. */
#pragma once

#include "elf/binary.h"
#include "elf/image.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct binary {
	struct image *image;
	char *path;
	int root_fd;
	GArray *segments; /* struct segment */
	size_t limit_bytes;
	bool hit_limit;
	void *cache;
	GDestroyNotify destroy_cache;

	struct image *debug_image;
	char *debug_path; /* under root_fd, if it was found there */
	struct image *alt_image;
	bool sought_debug_image;
	bool asked_servers;
	bool has_downloaded;  /* its DWARF is from a server, which may have the source too */
	bool is_users_choice; /* no process led us to it, so its source may be under our root */

	/* Each is made on first use, and dropped by binary_trim. */
	struct symbols *symbols;
	struct debug_info *debug_info;
	struct go_table *go_table;
};

bool image_has_dwarf(const struct image *image);
/*
 * Asks DEBUGINFOD_URLS for a build's debug file or, if `source` is a path, for that source file.
 * *fd gets -1 if they do not have it, or none is set. Fails if no server answered.
 */
bool debuginfod_download(const char *build_id, const char *source, int *fd, GError **error);
/* Whether the first unit of its DWARF can be read. */
bool binary_dwarf_is_readable(struct binary *binary);

/* The separate debug file on this machine, or NULL. */
struct image *binary_debug_image(struct binary *binary);
/* Whichever of the two has DWARF, or NULL. */
struct image *binary_dwarf_image(struct binary *binary);
/* The file that dwz moved the shared part of that DWARF to, or NULL. */
struct image *binary_alt_image(struct binary *binary);
/* The symbols packed into .gnu_debugdata, or NULL. The caller owns it. */
struct image *binary_open_mini_image(struct binary *binary);
/* Whether `bytes` is within the limit; if not, that is remembered. */
bool binary_affords(struct binary *binary, uint64_t bytes);

/* Each takes NULL. */
size_t symbols_bytes(const struct symbols *symbols);
void symbols_destroy(struct symbols *symbols);
size_t debug_info_bytes(const struct debug_info *info);
void debug_info_destroy(struct debug_info *info);
size_t go_table_bytes(const struct go_table *table);
void go_table_destroy(struct go_table *table);
