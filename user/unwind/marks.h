/* The places in a file's code where call frame information, if it has any, would mislead. */
#pragma once

#include "arch/unwinding.h"
#include "elf/binary.h"

/* A new array of the struct code_mark in an executable segment, by address. */
GArray *marks_find(struct binary *binary, const struct segment *segment);

/* A new set of the file offsets that are used as return addresses, though no call comes before. */
GHashTable *marks_planted_offsets(struct binary *binary);
