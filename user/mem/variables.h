/* Where DWARF says that variables are: globals, and the locals of a function. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cleanup.h"
#include "mem/types.h"

struct variable {
	const char *name;
	Dwarf_Die type;
};

struct global {
	struct variable variable;
	uint64_t address; /* for a thread-local one, its offset in the file's block of them */
	uint64_t size;
	bool thread_local;
};

struct globals;

/* Reads all of the debug information on its first use. */
struct globals *globals_create(Dwarf *dwarf);
void globals_destroy(struct globals *globals);
DEFINE_AUTOPTR(globals, globals_destroy)
/* The one that holds the address, or NULL. */
const struct global *globals_at(struct globals *globals, uint64_t address, bool thread_local);

/* The base of a local that is found from the frame's canonical address. */
#define LOCAL_BASE_FRAME 0xff

/* Where a local or a parameter is while the code runs from `low` up to `high`. */
struct local {
	struct variable variable;
	uint64_t low, high;
	int64_t addend;
	uint32_t piece_offset; /* in the variable, of the piece that a register holds */
	uint8_t base;	       /* a general register, or LOCAL_BASE_FRAME */
	bool in_memory;	       /* base + addend is its address instead of its value */
};

/* A new array of struct local, for the function of this unit that holds the address. */
GArray *locals_read(Dwarf_Die *unit, uint64_t address);
