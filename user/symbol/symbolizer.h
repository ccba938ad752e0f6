/* Gives a profile's locations their functions, inlined callers and source lines. */
#pragma once

#include <stdbool.h>

#include "profile/profile.h"
#include "symbol/kallsyms.h"

struct symbolizer;

struct symbolizer_options {
	/* Where kernel names come from: /proc/kallsyms, a saved copy, or NULL for none. */
	const char *kallsyms_path;
	/* The most that its caches may take. Past it, names do without DWARF, with a notice. */
	size_t memory_bytes;
};

/* Create it before sampling starts, so that it sees which BPF programs are unloaded meanwhile. */
struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTOPTR(symbolizer, symbolizer_destroy)

/*
 * Names each location that has no name yet, from its module's binary or perf map, or from the
 * kernel's symbols. One that it tried and could not name is counted in accounting.unnamed;
 * why a module has no binary is for its source to count.
 */
void symbolizer_name(struct symbolizer *symbolizer, struct profile *profile);

/* The kernel's symbols, or NULL if the options named none. */
struct kallsyms *symbolizer_kallsyms(struct symbolizer *symbolizer);
/* What it and the binaries and perf maps that it has used now hold. */
size_t symbolizer_bytes(const struct symbolizer *symbolizer);
