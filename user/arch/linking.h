/* What an architecture's ELF supplement says about relocations, PLT stubs and thread-locals. */
#pragma once

#include "base/cursor.h"

#define STUB_MIN_BYTES 8
#define STUB_MAX_BYTES 32

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_SYMBOL,	   /* puts a symbol's address into a slot of the GOT */
	RELOCATION_RESOLVER,	   /* the same with what the IFUNC at its addend returns */
	RELOCATION_TLS_MODULE,	   /* the number of a file's thread-local block */
	RELOCATION_TLS_OFFSET,	   /* a variable's offset from the thread pointer */
	RELOCATION_TLS_DESCRIPTOR, /* a function, and its argument: often such an offset */
};

/* How a PLT stub says where it leads. */
struct stub_target {
	enum {
		STUB_UNKNOWN,
		STUB_BY_SLOT,	    /* it jumps through this address */
		STUB_BY_GOT_OFFSET, /* the same, counted from the GOT's base */
		STUB_BY_INDEX,	    /* into the PLT's relocations */
	} kind;
	uint64_t value;
};

struct stub {
	uint64_t start, size;
	struct stub_target target;
};

/* Where a stub is sought among other code. */
struct stub_search {
	uint64_t address;
	uint8_t code[2 * STUB_MAX_BYTES]; /* around the address, which is in its middle */
	uint64_t got, got_bytes;	  /* the address and size of that section */
	const void *file;
	uint64_t (*dynamic_value)(const void *file, uint64_t tag);
};

struct arch_linking {
	enum relocation_kind (*relocation_kind)(uint32_t type);
	/* The size of each stub in a section, by its first stub and its sh_entsize. */
	size_t (*stub_bytes)(const uint8_t first[STUB_MAX_BYTES], uint64_t entry_size);
	struct stub_target (*decode_stub)(struct cursor code, uint64_t address);
	/* The thread pointer less the start of a program's thread-locals, from its PT_TLS. */
	uint64_t (*thread_locals_distance)(uint64_t address, uint64_t size, uint64_t alignment);
	/* How far into a library's thread-locals the address lies that its code counts from. */
	uint64_t module_block_bias;
	/* What comes before a section's first stub. NULL if that has the size of a stub. */
	size_t (*head_bytes)(const uint8_t first[STUB_MIN_BYTES]);
	/* In place of the three for stubs above, where those have no section of their own. */
	bool (*find_stub)(const struct stub_search *search, struct stub *stub);
	/* NULL, or how much of a function's start some callers skip, by its symbol's st_other. */
	uint8_t (*local_entry_bytes)(uint8_t other);
};
