/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The state of a walk of V8's frames, and how it reads objects. The collector moves and frees
 * those, so each is checked for its type, and no address is trusted beyond one walk.
 */
#pragma once

#include "runtimes/numbers.h"
#include "runtimes/v8/layout.h"

#define V8_NO_TYPE 0x10000
#define V8_CACHED_TYPES 32
#define V8_CACHED_FRAMES 64

/* A string's type is below the first, and is made of the rest. */
#define V8_FIRST_OTHER_TYPE 128
#define V8_STRING_SHAPE 7
#define V8_STRING_PLAIN 0
#define V8_STRING_PAIR 1
#define V8_STRING_EXTERNAL 2
#define V8_STRING_SLICE 3
#define V8_STRING_ONE_BYTE 8
#define V8_STRING_UNCACHED 16

/* The words below a frame pointer. Only an interpreted frame has the first two. */
struct v8_slots {
	uint64_t bytecode_offset, bytecode, argument_count, function;
	uint64_t context; /* or a number, in a frame that is not a function's */
};

enum v8_code_kind {
	V8_OTHER_CODE,
	V8_BUILTIN_CODE,
	V8_COMPILED_CODE,
	V8_ANY_CODE, /* it is not known which */
};

/* A native frame. */
struct v8_frame {
	uint64_t pc; /* inside the instruction; for a builtin, any word that stands for it */
	uint64_t start, end; /* on the stack */
	uint32_t kind;	     /* enum v8_code_kind */
	uint32_t has_frame_pointer;
};

struct v8_walk {
	struct runtime_walk common;
	uint32_t work_left, pieces_left;

	uint64_t address; /* of the last object that was read, without its tag */
	uint64_t object[16];
	uint64_t types[V8_CACHED_TYPES]; /* a map's address, then 16 bits of type */
	struct {
		uint64_t data, length, width;
	} text;

	struct {
		uint64_t shared, data, scope, script, script_id, hash;
	} function;
	struct {
		uint64_t search, pc;
		uint64_t object, start, size, metadata_size, kind, data, table;
		uint64_t number, inlined_count, literals, inlinings, exits;
	} code;

	struct v8_frame frame;
	struct v8_slots slots;
	uint64_t other_pc;		    /* the last that proved not to be in compiled code */
	uint32_t native;		    /* the index of the next native frame */
	uint32_t group_start, group_frames; /* the native frames that the open group replaces */
	uint32_t group_keeps_first;
	uint64_t frame_keys[V8_CACHED_FRAMES], frames[V8_CACHED_FRAMES];

	uint64_t part_bytes, last_part;
	uint64_t message[(sizeof(struct v8_description) + V8_LAST_PART_START +
			  sizeof(struct v8_part) + V8_PART_BYTES) /
			 8];
};

SHARED_INLINE const struct v8_layout *v8_layout(const struct v8_walk *walk)
{
	return (const void *)walk->common.interpreter.layout;
}

SHARED_INLINE bool v8_is_object(uint64_t word)
{
	return word & 1;
}

/* The value of a tagged integer. */
SHARED_INLINE int32_t v8_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

SHARED_INLINE uint64_t v8_field(const struct v8_walk *walk, uint64_t offset)
{
	return walk->object[offset / 8 % 16] >> offset % 8 * 8;
}

/* 0 if it cannot be read. */
SHARED_INLINE uint64_t v8_word(struct v8_walk *walk, uint64_t address)
{
	return runtime_number(&walk->common, address, sizeof(uint64_t));
}

/* Keeps a crafted process from making one walk long. A unit is about one read. */
SHARED_INLINE bool v8_spend(struct v8_walk *walk, uint32_t work)
{
	if (walk->work_left < work)
		return false;
	walk->work_left -= work;
	return true;
}

/* Reads the start of an object, and returns its type. */
RUNTIME_FUNCTION int v8_read_object(struct v8_walk *walk, uint64_t tagged, uint64_t bytes)
{
	if (!walk || !v8_is_object(tagged))
		return V8_NO_TYPE;
	bytes = runtime_at_most(bytes, sizeof(walk->object));
	walk->address = tagged & ~3UL;
	if (!runtime_read(&walk->common, walk->object, bytes, walk->address))
		return V8_NO_TYPE;
	/* The collector has copied it, and left the new address in the place of its map. */
	if (!v8_is_object(walk->object[0])) {
		walk->address = walk->object[0];
		if (!walk->address ||
		    !runtime_read(&walk->common, walk->object, bytes, walk->address))
			return V8_NO_TYPE;
	}

	uint64_t map = walk->object[0], *cached = &walk->types[map / 8 % V8_CACHED_TYPES];

	if (!v8_is_object(map))
		return V8_NO_TYPE;
	if (*cached >> 16 != map) {
		uint16_t type = 0;

		if (!runtime_read(&walk->common, &type, sizeof(type), map - 1 + V8_MAP_TYPE))
			return V8_NO_TYPE;
		*cached = map << 16 | type;
	}
	return (uint16_t)*cached;
}

/* Fills in walk->text. False if it is not a string, or is not in one piece. */
RUNTIME_FUNCTION int v8_find_text(struct v8_walk *walk, uint64_t string)
{
	if (!walk)
		return false;

	uint64_t skipped = 0;

	walk->text.width = 0;
	for (int hop = 0; hop < 4; hop++) {
		uint32_t type = v8_read_object(walk, string, V8_STRING_DATA);
		uint64_t length = (uint32_t)v8_field(walk, V8_STRING_LENGTH);
		uint64_t data = walk->address + V8_STRING_DATA;

		if (!hop)
			walk->text.length = length;
		if (type >= V8_FIRST_OTHER_TYPE || type & V8_STRING_UNCACHED ||
		    length < skipped + walk->text.length)
			return false;
		if ((type & V8_STRING_SHAPE) == V8_STRING_EXTERNAL) {
			data = v8_word(walk, walk->address + V8_STRING_EXTRA);
		} else if ((type & V8_STRING_SHAPE) != V8_STRING_PLAIN) {
			if ((type & V8_STRING_SHAPE) == V8_STRING_SLICE)
				skipped += v8_word(walk, walk->address + V8_STRING_EXTRA) >> 32;
			string = v8_word(walk, data);
			continue;
		}
		walk->text.width = type & V8_STRING_ONE_BYTE ? 1 : 2;
		walk->text.data = data + skipped * walk->text.width;
		return true;
	}
	return false;
}

/* Fills in walk->function. False unless it is a script's function; a builtin's is not. */
RUNTIME_FUNCTION int v8_read_function(struct v8_walk *walk, uint64_t shared)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);

	if (v8_read_object(walk, shared, layout->shared_flags + 8) != layout->shared_type)
		return false;

	uint64_t script = v8_field(walk, layout->shared_script);
	uint32_t number_in_script = v8_field(walk, layout->shared_flags + 4);

	walk->function.shared = shared;
	walk->function.data = v8_field(walk, V8_SHARED_DATA);
	walk->function.scope = v8_field(walk, layout->shared_scope);
	if (script != walk->function.script || !script) {
		if (v8_read_object(walk, script, V8_SCRIPT_NUMBER + 8) != layout->script_type)
			return false;
		/* Each thread has its own heap, in which no script's number is used twice. */
		walk->function.script = script;
		walk->function.script_id = RUNTIME_CODE_ID(
			hash_step(walk->common.thread_key, v8_field(walk, V8_SCRIPT_NUMBER) >> 32));
	}
	walk->function.hash =
		hash_step(hash_step(walk->common.seed, walk->function.script_id), number_in_script);
	return true;
}

/* The same, for the closure of the current frame. */
RUNTIME_FUNCTION int v8_read_closure(struct v8_walk *walk)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);
	int type = v8_read_object(walk, walk->slots.function, layout->function_shared + 8);

	return type >= layout->first_function_type && type <= layout->last_function_type &&
	       v8_read_function(walk, v8_field(walk, layout->function_shared));
}
