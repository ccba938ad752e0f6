/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where HotSpot says how its structures lie, and how a walk describes code. */
#pragma once

#include "runtimes/runtime.h"

/*
 * The entries of gHotSpotVMStructs that we need. The file has their names, but the offsets are
 * filled in as it is loaded, so a walk reads them from the process.
 */
enum hotspot_fact {
	/* The addresses of variables. */
	HOTSPOT_HEAPS,
	HOTSPOT_INTERPRETER,
	HOTSPOT_CALL_STUB_RETURN,
	/* The offsets of members. */
	HOTSPOT_ARRAY_LENGTH,
	HOTSPOT_ARRAY_DATA,
	HOTSPOT_HEAP_MEMORY,
	HOTSPOT_HEAP_MAP,
	HOTSPOT_HEAP_SHIFT,
	HOTSPOT_SPACE_START,
	HOTSPOT_SPACE_END,
	HOTSPOT_QUEUE_START,
	HOTSPOT_QUEUE_BYTES,
	HOTSPOT_BLOB_NAME,
	HOTSPOT_BLOB_BYTES,
	HOTSPOT_BLOB_HEADER_BYTES,
	HOTSPOT_BLOB_CODE,
	HOTSPOT_BLOB_FRAME_COMPLETE,
	HOTSPOT_BLOB_FRAME_WORDS,
	HOTSPOT_NMETHOD_METHOD,
	HOTSPOT_NMETHOD_COMPILE_ID,
	HOTSPOT_NMETHOD_DEOPT_HANDLER,
	HOTSPOT_NMETHOD_DEOPT_MH_HANDLER,
	HOTSPOT_NMETHOD_ORIGINAL_PC,
	HOTSPOT_NMETHOD_PCS,
	HOTSPOT_NMETHOD_PCS_END,
	HOTSPOT_NMETHOD_SCOPES,
	HOTSPOT_NMETHOD_METADATA,
	HOTSPOT_NMETHOD_IMMUTABLE_DATA,
	HOTSPOT_NMETHOD_MUTABLE_DATA,
	HOTSPOT_METHOD_BODY, /* a body is a ConstMethod */
	HOTSPOT_BODY_POOL,
	HOTSPOT_BODY_WORDS,
	HOTSPOT_BODY_FLAGS,
	HOTSPOT_BODY_CODE_BYTES,
	HOTSPOT_BODY_NAME,
	HOTSPOT_POOL_CLASS,
	HOTSPOT_POOL_FILE,
	HOTSPOT_CLASS_NAME,
	HOTSPOT_SYMBOL_LENGTH,
	HOTSPOT_SYMBOL_TEXT,
	HOTSPOT_FACTS,
};

/* The sizes that we need, from gHotSpotVMTypes. */
enum hotspot_type {
	HOTSPOT_TYPE_BLOCK,
	HOTSPOT_TYPE_BLOB,
	HOTSPOT_TYPE_NMETHOD,
	HOTSPOT_TYPE_BODY,
	HOTSPOT_TYPE_POOL,
	HOTSPOT_TYPES,
};

/* An entry of gHotSpotVMStructs. It has either an offset or an address. */
struct hotspot_entry {
	uint64_t type, member, member_type, is_static, offset, address;
};

/* The runtime's state is gHotSpotVMStructs's first entry. */
struct hotspot_layout {
	uint64_t first_type; /* how far that entry points from itself: a sign that it is there */
	uint16_t version;
	uint16_t bytes[HOTSPOT_TYPES];
	uint16_t entries[HOTSPOT_FACTS];
};

_Static_assert(sizeof(struct hotspot_layout) <= RUNTIME_LAYOUT_BYTES, "it must fit");

/* From this version an nmethod has offsets for addresses, and its tables lie outside it. */
#define HOTSPOT_SPLIT_NMETHODS 25
/* From this version no byte of a compressed number is 0. */
#define HOTSPOT_SHIFTED_NUMBERS 20
#define HOTSPOT_VIRTUAL_THREADS 21

/* Takes a number in HotSpot's UNSIGNED5 from the low bytes. Its length is above bit 32. */
SHARED_INLINE uint64_t hotspot_number(uint64_t bytes, uint32_t version)
{
	uint32_t excluded = version >= HOTSPOT_SHIFTED_NUMBERS, sum = 0;
	uint64_t length = 0;

	while (length < 5) {
		uint32_t byte = (uint8_t)(bytes >> 8 * length);

		sum += (byte - excluded) << 6 * length++;
		if (byte < 192)
			break;
	}
	return length << 32 | sum;
}

#define HOTSPOT_NAME_BYTES 512
#define HOTSPOT_LINES_BYTES 4096
#define HOTSPOT_MOST_SCOPES 64

enum hotspot_code_kind {
	HOTSPOT_CODE_METHOD, /* a position in it is a bytecode's index */
	HOTSPOT_CODE_SCOPES, /* a place in compiled code where methods were inlined */
	HOTSPOT_CODE_STUB,
	HOTSPOT_CODE_CALL_STUB, /* through which native code calls Java */
	HOTSPOT_CODE_FROZEN,	/* frames of a virtual thread that are in the heap */
};

/* A stub has only a name. */
enum hotspot_part {
	HOTSPOT_PART_NAME,
	HOTSPOT_PART_CLASS,
	HOTSPOT_PART_FILE,
	HOTSPOT_PART_LINES,
	HOTSPOT_PARTS,
};

/* Only as many words are sent as are used. */
struct hotspot_code {
	struct code_message head;
	uint32_t kind; /* enum hotspot_code_kind */
	uint32_t version;
	uint16_t bytes[HOTSPOT_PARTS];
	/* The parts in their order, each in whole words; or the scopes' frames, innermost first. */
	uint64_t words[(4 * HOTSPOT_NAME_BYTES + HOTSPOT_LINES_BYTES) / 8];
};
