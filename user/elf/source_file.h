/* The source files that a binary's DWARF names. */
#pragma once

#include "elf/binary.h"

/*
 * The text of one, or NULL. Whoever made the binary chose the path, so the file must lie under the
 * binary's root, be named like source code, and be readable by the binary's owner. `is_newer` says
 * whether it has changed since the binary was made.
 */
char *binary_read_source(struct binary *binary, const char *path, bool *is_newer);
