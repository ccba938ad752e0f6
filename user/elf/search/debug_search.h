/*
 * Finds the files that describe a binary which is known only by its build ID: in those that the
 * user named, under --symfs, and on debuginfod servers. A file with another ID is never used.
 */
#pragma once

#include "elf/binary.h"

struct debug_search;

/* `symfs` may be NULL; `files` ends in NULL. Fails if one of them cannot be opened. */
struct debug_search *debug_search_create(const char *symfs, const char *const *files,
					 GError **error);
void debug_search_destroy(struct debug_search *search);

/* What a binary that was found is good for. */
struct found_binary {
	struct binary *binary; /* the caller's; NULL if there is none */
	bool has_code;	       /* false for a debug file alone */
	bool has_symbols;      /* more than stripping leaves */
};

/* `path` is where the binary was when it ran. A file that is passed over gets a notice. */
struct found_binary debug_search_find(struct debug_search *search, const char *path,
				      const char *build_id, bool ask_servers);
/* Gives a notice for each named file that nothing asked for. Returns whether it ever gave any. */
bool debug_search_finish(struct debug_search *search);
