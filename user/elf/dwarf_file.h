/*
 * libdw reads and decompresses every debug section at once, and opens paths that it finds there.
 * So it is given a stand-in: an ELF file in fresh memory with only the sections that we choose,
 * whose pages are filled before libdw is led to them. For user/elf only.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/internal.h"
#include "elf/section.h"

enum dwarf_part {
	/* Filled on demand. */
	PART_INFO,
	PART_LINE,
	PART_STR,
	PART_ARANGES,
	PART_TYPES,
	PART_LOC,
	PART_LOCLISTS,
	/* Filled at the start. */
	PART_ABBREV,
	PART_LINE_STR,
	PART_STR_OFFSETS,
	PART_ADDR,
	PART_RANGES,
	PART_RNGLISTS,
	PART_COUNT,
};

/* A part of a section. */
struct dwarf_slice {
	uint64_t offset;
	uint64_t size;
};

struct dwarf_file {
	struct binary *binary;
	struct dwarf_file *skeletons; /* for a .dwo or .dwp file: the one that it is charged to */
	struct dwarf_slice selected[PART_COUNT];
	Dwarf *dwarf;
	Elf *elf;
	uint8_t *memory;
	size_t reserved_bytes;
	size_t bytes; /* filled, or allocated on its account */
	struct section sections[PART_COUNT];
	uint8_t *contents[PART_COUNT]; /* zeros follow each */
};

struct dwarf_file *dwarf_file_open(struct binary *binary, const struct image *image);
/* A .dwo or .dwp file. It has no `dwarf` until something is selected. */
struct dwarf_file *dwarf_file_open_split(struct dwarf_file *skeletons, const struct image *image);
/* Shows libdw only these slices, as if they were whole sections, and all of the strings. */
bool dwarf_file_select(struct dwarf_file *file, const struct dwarf_slice slices[PART_COUNT]);
void dwarf_file_close(struct dwarf_file *file);
DEFINE_AUTOPTR(dwarf_file, dwarf_file_close)

/* Counts memory, unless it would pass the binary's limit. */
bool dwarf_file_charge(struct dwarf_file *file, uint64_t bytes);
/* A range that passes the section's end is cut there. */
bool dwarf_file_fill(struct dwarf_file *file, enum dwarf_part part, uint64_t start, uint64_t size);
bool dwarf_file_fill_all(struct dwarf_file *file);
/* The size of the unit or line program at the offset, with its length field; 0 if it is broken. */
uint64_t dwarf_file_record_size(struct dwarf_file *file, enum dwarf_part part, uint64_t offset);
/* A string attribute of the DIE itself, or NULL. */
const char *dwarf_file_string(struct dwarf_file *file, Dwarf_Die *die, unsigned int attribute);
