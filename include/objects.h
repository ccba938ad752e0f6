/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The data object that an address lies in, as the kernel side knows it. */
#pragma once

#include "machine.h"
#include "sizes.h"

/* Each says what `id` is. */
enum object_kind {
	OBJECT_NONE,
	OBJECT_VARIABLE, /* a place in `file`: that of the byte, or of its large variable's start */
	OBJECT_FILE,	 /* 0; `file` is no program, or the byte is in none of its segments */
	OBJECT_SHARED,	 /* the site of anonymous memory; else 0, with `file` */
	OBJECT_KERNEL,	 /* the address, if it is in the kernel's image or a module */
	OBJECT_HEAP,	 /* the site, or 0 */
	OBJECT_MAPPING,	 /* the site */
	OBJECT_ANONYMOUS, /* the start of a large mapping that was made before the run, or 0 */
	OBJECT_STACK,
	OBJECT_MAIN_STACK, /* touched by another thread */
	OBJECT_OTHER_STACK,
	OBJECT_THREAD_LOCAL, /* no known variable, or the thread's control block */
	OBJECT_UNDECODED,    /* the token of a struct undecoded_message */
};

/* Part of a map key, so all of it is set. All zeros is no object. */
struct object_ref {
	uint64_t id;
	uint64_t offset;
	union {
		uint32_t file;
		uint32_t pages; /* with a site and an offset: a large size, in least pages */
	};
	uint8_t kind;
	/* Until its file is described, a variable is a guess. This is the kind if it was wrong. */
	uint8_t otherwise;
	bool has_offset;
	uint8_t padding;
};

/* Makes the reference say only which object. */
SHARED_INLINE void object_drop_offset(struct object_ref *object)
{
	object->offset = 0;
	object->has_offset = false;
}

/* In a larger object, an offset says nothing about which field was touched. */
#define MAX_OFFSET_OBJECT_BYTES 65536

/*
 * A place in a file is its offset, which for .bss goes on past the segment's bytes. Places of
 * thread-local variables lie around this one, as their addresses do around the thread pointer.
 */
#define PLACE_OF_THREAD_POINTER (1UL << 56)
#define PLACE_IS_THREAD_LOCAL(place) ((place) > PLACE_OF_THREAD_POINTER / 2)

/*
 * Ranges are found by address in a hash, which an NMI may read. One of 2^k to 2^(k+1) bytes is in
 * class k, and is filed under the cell of 2^k bytes in which it starts: no other of its class can
 * start there. A search looks at three cells in each class that is in use.
 */
#define RANGE_CLASSES 48
#define RANGE_LEAST_CLASS 3

/* A space is an address space, by the kernel's id for it, or a file. */
#define SPACE_OF_FILE(id) (1UL << 63 | (id))

enum range_layer {
	LAYER_MAPPINGS, /* in a file, its large variables */
	LAYER_BLOCKS,
	LAYERS,
};

/* What the loader has put into a library's GOT that leads to its thread-local variables. */
enum thread_local_slot {
	GOT_SLOT_NONE,
	GOT_SLOT_MODULE, /* its index in each thread's table of blocks */
	GOT_SLOT_OFFSET, /* one variable's offset from the thread pointer */
};

struct library_thread_locals {
	uint64_t slot_place; /* as if the file were mapped whole, along with its code */
	uint64_t variable;   /* for GOT_SLOT_OFFSET: that variable's offset in the block */
	uint32_t block_bytes;
	uint32_t slot;
};

struct space {
	uint64_t classes[LAYERS]; /* a bit for each that has been used */
	uint64_t range_count;
	uint64_t segments_end;	     /* of a file: the place after its last loaded byte */
	uint64_t thread_local_start; /* of a file: the place of its block, were it the program */
	uint64_t thread_local_bytes;
	struct library_thread_locals library;
};

struct range_key {
	uint64_t space;
	uint64_t cell; /* with its class and layer */
};

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t site;
	uint64_t made_ns;
	uint32_t stride; /* of an array's elements, or 0 */
	uint8_t kind;	 /* enum object_kind */
	bool has_file;	 /* anonymous, but the kernel backs it with a file */
	uint16_t padding;
};

SHARED_INLINE uint32_t range_class(const struct range *range)
{
	uint64_t size = (range->end - range->start) | 1 << RANGE_LEAST_CLASS;
	uint32_t class = 0;

	/* Without branches, each of which would double the verifier's work. */
	for (uint32_t step = 32; step; step /= 2) {
		uint32_t shift = (-(size >> step) >> 63) * step;

		class += shift;
		size >>= shift;
	}
	return class;
}

SHARED_INLINE uint64_t range_cell(enum range_layer layer, uint32_t class, uint64_t address)
{
	return (uint64_t)layer << 63 | (uint64_t) class << 57 | address >> class;
}

/* The arguments of one of the allocator's functions. It is its probe's cookie. */
enum allocator_call {
	CALL_MALLOC,	     /* size */
	CALL_CALLOC,	     /* count, size */
	CALL_REALLOC,	     /* block, size */
	CALL_MEMALIGN,	     /* alignment, size */
	CALL_POSIX_MEMALIGN, /* where to put the block, alignment, size */
	CALL_FREE,	     /* block */
};

/* Fixed before the load. */
struct object_config {
	bool fields;
	bool heap;
	uint32_t range_capacity;
};

struct object_fill {
	uint64_t untracked; /* blocks and mappings that found no room */
	uint64_t orphans;   /* ranges of processes that have ended */
} __attribute__((aligned(MOST_LINE_BYTES)));

enum object_request {
	REQUEST_DESCRIBE_FILE, /* the id is the file's */
	REQUEST_PROBE_PROCESS, /* a PID */
	REQUEST_SWEEP,
};

struct object_message {
	uint64_t kind;
	uint32_t request;
	uint32_t id;
};
