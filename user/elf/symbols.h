/*
 * A binary's ELF symbols, wherever they are kept: its own tables, its debug file, or its
 * MiniDebugInfo. Addresses are link-time ones. Names are as linked, so perhaps mangled, without a
 * version; they last until binary_trim.
 */
#pragma once

#include "elf/binary.h"

struct symbol {
	const char *name;
	uint64_t start;
	uint64_t size;
	bool is_stub;	  /* a PLT entry that jumps to `name` */
	bool is_resolver; /* it only picks an implementation of `name`: an IFUNC */
	bool is_local;
	uint8_t local_entry_bytes; /* from its start to the first instruction that every call runs
				    */
};

/* Of several names for the address, each gives the public one. */
bool binary_function_at(struct binary *binary, uint64_t address, struct symbol *symbol);
bool binary_object_at(struct binary *binary, uint64_t address, struct symbol *symbol);
/* The offset, like the symbol's start, is from the start of the PT_TLS segment. */
bool binary_thread_local_at(struct binary *binary, uint64_t offset, struct symbol *symbol);

/*
 * Visits each name of each function that the binary defines, by address, until `visit` returns
 * false. The name lasts only for the call. A size of 0 is not known.
 */
void binary_each_function(struct binary *binary,
			  bool (*visit)(const struct symbol *symbol, void *context), void *context);
/* The same for variables that are not thread-local. */
void binary_each_object(struct binary *binary,
			bool (*visit)(const struct symbol *symbol, void *context), void *context);
/* The function that has this among its names. It searches them all. */
bool binary_function_named(struct binary *binary, const char *name, struct symbol *symbol);
