/* The kernel's symbols, from text in the form of /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct kallsyms;

struct kernel_symbol {
	const char *name;   /* both last until the next call */
	const char *module; /* NULL for the kernel itself */
	uint64_t start;
	uint64_t size; /* up to the next symbol */
};

/*
 * A saved list is read when it is first needed. For /proc/kallsyms the kernel itself is asked if we
 * may, which also covers code that is loaded or unloaded from now on.
 */
struct kallsyms *kallsyms_create(const char *path);
void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_AUTOPTR(kallsyms, kallsyms_destroy)

bool kallsyms_function_at(struct kallsyms *kallsyms, uint64_t address,
			  struct kernel_symbol *symbol);
/* Variables are listed only by kernels built with CONFIG_KALLSYMS_ALL. */
bool kallsyms_object_at(struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);
/* Only from a running kernel that can be asked. The bytes must be a function's. */
bool kallsyms_read_code(struct kallsyms *kallsyms, uint64_t address, uint8_t *bytes, size_t size);

/* Call it before naming the samples that were taken since the last call. */
void kallsyms_catch_up(struct kallsyms *kallsyms);
/* Whether a look-up found the file unreadable, or its addresses hidden. */
bool kallsyms_is_hidden(const struct kallsyms *kallsyms);
size_t kallsyms_bytes(const struct kallsyms *kallsyms);
