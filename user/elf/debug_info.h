/*
 * A binary's DWARF, from itself or its debug file. Addresses are link-time ones. All that is
 * returned lasts until binary_trim.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/binary.h"

/*
 * All of it, with the file that dwz split off; NULL if there is none within the memory limit.
 * Never ask libdw for a unit's `subdie`: it would open the .dwo path that the file names.
 */
Dwarf *binary_dwarf(struct binary *binary);
/*
 * The unit whose code holds the address. Call binary_dwarf first to follow references out of the
 * unit or to use location lists, which are not read until then.
 */
bool binary_unit_at(struct binary *binary, uint64_t address, Dwarf_Die *unit);

struct source_frame {
	const char *function;	  /* as in the source, or NULL */
	const char *linkage_name; /* or NULL */
	const char *file;	  /* or NULL */
	uint32_t line;
	uint32_t discriminator; /* tells the blocks of one line apart */
	uint32_t function_line; /* where the function is declared; 0 if that is not known */
};

#define MAX_SOURCE_FRAMES 64

/*
 * Where an instruction came from, innermost first: all frames but the last were inlined. Returns
 * how many there are, 0 if DWARF does not say. It reads only the units that it needs.
 */
size_t binary_source_frames(struct binary *binary, uint64_t address,
			    struct source_frame frames[MAX_SOURCE_FRAMES]);
