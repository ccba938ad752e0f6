/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * From an address in V8's compiled code to its Code object, by a search back for the header. The
 * frame's closure cannot tell: it leads to the newest code, and never to that of a running loop.
 */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_LONGEST_CODE (256 * 1024)
/* For an address that may well not be V8's code. */
#define V8_LONGEST_GUESS (32 * 1024)
#define V8_BYTES_PER_HINT 256
#define V8_KIND_MASK 15

/* Fills in the start of walk->code if machine code starts at the address. */
RUNTIME_FUNCTION int v8_read_code(struct v8_walk *walk, uint64_t start)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);

	/* Most places hold instructions, and few of those look like a pointer to a map. */
	if (!runtime_read(&walk->common, walk->object, V8_STREAM_CODE + 8,
			  start - layout->stream_header) ||
	    (walk->object[0] & 0xffff000000000007) != 1 ||
	    v8_read_object(walk, v8_field(walk, V8_STREAM_CODE), layout->code_size + 8) !=
		    layout->code_type ||
	    v8_field(walk, V8_CODE_START) != start)
		return false;
	walk->code.object = walk->address + 1;
	walk->code.start = start;
	walk->code.size = (uint32_t)v8_field(walk, layout->code_size);
	walk->code.metadata_size = (uint32_t)v8_field(walk, layout->code_size + 4);
	walk->code.kind = v8_field(walk, layout->code_flags) & V8_KIND_MASK;
	walk->code.data = v8_field(walk, layout->code_data);
	walk->code.table = v8_field(walk, layout->code_table);
	return true;
}

SHARED_INLINE bool v8_search_step(struct v8_walk *walk)
{
	walk->code.search -= V8_CODE_ALIGNMENT;
	return v8_spend(walk, 1) && !v8_read_code(walk, walk->code.search);
}

RUNTIME_LOOP(v8_search, struct v8_walk, v8_search_step)

RUNTIME_FUNCTION int v8_find_code(struct v8_walk *walk, uint64_t pc, uint32_t longest)
{
	if (!walk)
		return false;

	uint64_t key = hash_step(walk->common.process, pc / V8_BYTES_PER_HINT);
	uint64_t start = runtime_recall(&walk->common, key);

	walk->code.pc = pc;
	if (start && v8_read_code(walk, start) && pc - start < walk->code.size)
		return true;
	walk->code.size = 0;
	walk->code.search = (pc | (V8_CODE_ALIGNMENT - 1)) + 1;
	v8_search(walk, longest / V8_CODE_ALIGNMENT);
	if (pc - walk->code.start >= walk->code.size)
		return false;
	runtime_remember(&walk->common, key, walk->code.start);
	return true;
}

SHARED_INLINE uint64_t v8_element(const struct v8_walk *walk, uint64_t index)
{
	return v8_field(walk, V8_ARRAY_DATA + 8 * index);
}

/* Fills in the rest of walk->code, and walk->function, from optimised code. */
RUNTIME_FUNCTION int v8_read_optimised(struct v8_walk *walk)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);
	uint64_t exits_index = layout->inlinings_index + 1;

	if (walk->code.kind <= layout->baseline_kind ||
	    v8_read_object(walk, walk->code.data, V8_ARRAY_DATA + 8 * (exits_index + 1)) ==
		    V8_NO_TYPE)
		return false;

	uint64_t shared = v8_element(walk, layout->shared_index);

	walk->code.number = v8_element(walk, layout->number_index);
	walk->code.inlined_count = v8_element(walk, layout->inlined_count_index) >> 32;
	walk->code.literals = v8_element(walk, layout->literals_index);
	walk->code.inlinings = v8_element(walk, layout->inlinings_index);
	walk->code.exits = v8_element(walk, exits_index) >> 32;
	if (layout->wrapper_type) {
		if (v8_read_object(walk, shared, V8_WRAPPED_SHARED + 8) != layout->wrapper_type)
			return false;
		shared = v8_field(walk, V8_WRAPPED_SHARED);
	}
	return v8_read_function(walk, shared);
}
