/*
 * The code and the types behind the hottest samples, kept in the profile so that a saved one can
 * show them without the binaries. They hold no counts: a view joins them to the samples.
 * Their memory and strings are the profile's (profile_allocate, profile_string).
 */
#pragma once

#include "profile/names.h"

struct listing_line {
	const char *file;
	const char *source; /* the text of the line, if the file was found */
	uint32_t line;
};

/* Where the address of an access comes from, from one turn of its loop to the next. */
enum traversal_kind {
	TRAVERSAL_UNKNOWN,
	TRAVERSAL_STEP,	   /* a constant is added */
	TRAVERSAL_STRIDE,  /* something is added that only the running program knows */
	TRAVERSAL_INDEX,   /* a fixed start, plus an index that is loaded or computed */
	TRAVERSAL_POINTER, /* a pointer that is loaded anew */
	TRAVERSAL_CHAIN,   /* a pointer that is loaded through the last such pointer */
	TRAVERSAL_COUNT,
};

struct traversal {
	enum traversal_kind kind;
	/* These two are for TRAVERSAL_STEP. The loop uses so many bytes of a line; 0 if not known.
	 */
	uint32_t used_bytes;
	uint32_t step; /* in bytes, from one element to the next */
};

struct listing_instruction {
	uint64_t address; /* joins with location->address */
	const char *text; /* the disassembly */
	/* The innermost line, as in struct listing_line. */
	const char *file;
	const char *source;
	uint32_t line;
	/* Where blame skids: the access that this instruction's samples likely waited for, or 0. */
	uint64_t likely_access;
	struct traversal traversal; /* only in a memory profile, where it was sampled */
	/* For inlined code: its lines under INLINES_OWN and INLINES_NONE. Otherwise they have no
	 * file. */
	struct listing_line own, outer;
};

struct listing {
	const struct module *module;
	const char *function;
	uint32_t instruction_count;
	struct listing_instruction *instructions; /* by address */
};

struct listing_line listing_line_of(const struct listing_instruction *instruction,
				    enum inlines inlines);
/* The index of the instruction that holds the address, or -1. */
ptrdiff_t listing_find(const struct listing *listing, uint64_t address);

struct layout_member {
	const char *name;
	const char *type;
	const char *field; /* joins with sample_key.field */
	uint64_t offset;
	uint64_t size;
};

struct layout {
	const char *type; /* "struct node" */
	uint64_t size;
	uint32_t member_count;
	struct layout_member *members; /* by offset */
};
