/* The source files that a binary's DWARF names. */
#pragma once

#include "elf/binary.h"

/*
 * The text of one, or NULL. Whoever made the binary chose the path, so the file must lie under the
 * binary's root, be named like source code, be readable by the binary's owner, and be no newer
 * than the binary: the lines of an edited file would mislead.
 */
char *binary_read_source(struct binary *binary, const char *path);
