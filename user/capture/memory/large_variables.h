/* The parts of a binary's data that are large enough to be joined to addresses in the kernel. */
#pragma once

#include "elf/binary.h"
#include "objects.h"

/*
 * A new array of struct range, by their places in the file: large variables, and large stretches
 * with no symbol. With `fields`, it has the arrays in a variable instead, with their strides.
 * It also sets what `space` says of a file.
 */
GArray *large_variables_list(struct binary *binary, bool fields, struct space *space);
