/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state of a walk through HotSpot's frames, and the search of its code cache. */
#pragma once

#include "runtimes/hotspot/layout.h"
#include "runtimes/numbers.h"

#define HOTSPOT_MOST_HEAPS 4
#define HOTSPOT_MOST_HOPS 64
#define HOTSPOT_FREE_SEGMENT 0xff
#define HOTSPOT_OBJECT_WORDS 64

/* A part of the code cache. Its map has a byte for each segment: how far back to go, or 0. */
struct hotspot_heap {
	uint64_t start, bytes, map, shift;
};

/* What stays the same while a JVM runs. It is kept from one walk to the next. */
struct hotspot_vm {
	uint64_t owner; /* a hash of the process and the place that it was read for */
	uint64_t facts[HOTSPOT_FACTS];
	struct hotspot_heap heaps[HOTSPOT_MOST_HEAPS];
	uint64_t interpreter, interpreter_bytes_place;
	uint64_t call_stub_return;
};

/* The start of one of HotSpot's structures. */
struct hotspot_object {
	uint64_t words[HOTSPOT_OBJECT_WORDS];
};

#define HOTSPOT_INSTRUCTION_BYTES (HOTSPOT_BYTES_BEFORE_PC + HOTSPOT_BYTES_FROM_PC)

struct hotspot_walk {
	struct runtime_walk common;
	struct hotspot_layout layout;
	struct hotspot_vm vm;
	uint64_t interpreter_bytes; /* read for each walk: the JVM gives some back as it starts */
	struct native_frame at;
	uint64_t frame;	     /* what a step has found there, or 0 */
	bool is_interrupted; /* as in struct walk */
	bool is_leaf;	     /* it has the thread's registers */
	bool callee_is_method;
	/* With a link register: its value, if the frame was interrupted. */
	uint64_t link;
	/* How far the coming instructions raise the stack pointer: at last, and at most. */
	int64_t rise, most_rise;
	uint64_t blob_address;
	struct hotspot_object blob, object;
	union {
		uint8_t bytes[HOTSPOT_INSTRUCTION_BYTES];
		uint32_t halves[HOTSPOT_INSTRUCTION_BYTES / 4];
		uint64_t words[HOTSPOT_INSTRUCTION_BYTES / 8];
	} instructions;
	/* The last that was read. Within one walk, an address stands for one method. */
	uint64_t method, method_id, bytecodes, bytecode_count;
	uint64_t next_scope, scope_count, scopes[HOTSPOT_MOST_SCOPES];
	uint64_t code_words; /* that are used */
	struct hotspot_code code;
};

/* 0 if it cannot be read. */
SHARED_INLINE uint64_t hotspot_read(struct hotspot_walk *walk, uint64_t address, uint64_t bytes)
{
	return runtime_number(&walk->common, address, bytes);
}

SHARED_INLINE uint64_t hotspot_word(struct hotspot_walk *walk, uint64_t address)
{
	return hotspot_read(walk, address, sizeof(uint64_t));
}

/* The caller cuts it to the member's size. */
SHARED_INLINE uint64_t hotspot_member(const struct hotspot_walk *walk,
				      const struct hotspot_object *object, enum hotspot_fact member)
{
	uint64_t offset = walk->vm.facts[member];

	return object->words[offset / 8 % HOTSPOT_OBJECT_WORDS] >> offset % 8 * 8;
}

SHARED_INLINE bool hotspot_read_object(struct hotspot_walk *walk, struct hotspot_object *object,
				       enum hotspot_type type, uint64_t address)
{
	return runtime_read(&walk->common, object,
			    runtime_at_most(walk->layout.bytes[type], sizeof(*object)), address);
}

RUNTIME_FUNCTION int hotspot_load_fact(struct hotspot_walk *walk, uint64_t fact)
{
	struct hotspot_entry entry;

	if (!walk || fact >= HOTSPOT_FACTS ||
	    !runtime_read(&walk->common, &entry, sizeof(entry),
			  walk->common.state + walk->layout.entries[fact] * sizeof(entry)))
		return false;
	walk->vm.facts[fact] = entry.offset | entry.address;
	return true;
}

RUNTIME_FUNCTION int hotspot_load_heap(struct hotspot_walk *walk, struct hotspot_heap *heap,
				       uint64_t address)
{
	if (!walk || !heap)
		return 0;

	const uint64_t *facts = walk->vm.facts;
	uint64_t memory = address + facts[HOTSPOT_HEAP_MEMORY];

	heap->start = hotspot_word(walk, memory + facts[HOTSPOT_SPACE_START]);
	heap->bytes = hotspot_word(walk, memory + facts[HOTSPOT_SPACE_END]) - heap->start;
	heap->map =
		hotspot_word(walk, address + facts[HOTSPOT_HEAP_MAP] + facts[HOTSPOT_SPACE_START]);
	heap->shift = hotspot_read(walk, address + facts[HOTSPOT_HEAP_SHIFT], 1);
	return 0;
}

/* False if the JVM is not there, or has not made its interpreter yet. */
RUNTIME_FUNCTION int hotspot_load_vm(struct hotspot_walk *walk)
{
	if (!walk)
		return false;

	struct hotspot_vm *vm = &walk->vm;
	const uint64_t *facts = vm->facts;
	uint64_t state = walk->common.state, owner = hash_step(walk->common.process, state) | 1;

	if (vm->owner == owner)
		return true;
	vm->owner = 0;
	__builtin_memcpy(&walk->layout, walk->common.interpreter.layout, sizeof(walk->layout));
	if (hotspot_word(walk, state) != state + walk->layout.first_type)
		return false;
	for (uint32_t fact = 0; fact < HOTSPOT_FACTS; fact++)
		if (!hotspot_load_fact(walk, fact))
			return false;

	uint64_t queue = hotspot_word(walk, facts[HOTSPOT_INTERPRETER]);
	uint64_t heaps = hotspot_word(walk, facts[HOTSPOT_HEAPS]);
	uint64_t count = hotspot_read(walk, heaps + facts[HOTSPOT_ARRAY_LENGTH], 4);

	vm->interpreter = hotspot_word(walk, queue + facts[HOTSPOT_QUEUE_START]);
	vm->interpreter_bytes_place = queue + facts[HOTSPOT_QUEUE_BYTES];
	vm->call_stub_return = hotspot_word(walk, facts[HOTSPOT_CALL_STUB_RETURN]);
	heaps = hotspot_word(walk, heaps + facts[HOTSPOT_ARRAY_DATA]);
	__builtin_memset(vm->heaps, 0, sizeof(vm->heaps));
	for (uint64_t i = 0; i < HOTSPOT_MOST_HEAPS && i < count; i++)
		hotspot_load_heap(walk, &vm->heaps[i], hotspot_word(walk, heaps + 8 * i));
	if (!vm->interpreter)
		return false;
	vm->owner = owner;
	return true;
}

/* The number of the heap that holds the address, from 1; or 0. */
RUNTIME_FUNCTION int hotspot_heap_of(struct hotspot_walk *walk, uint64_t address)
{
	for (int i = 0; walk && i < HOTSPOT_MOST_HEAPS; i++)
		if (address - walk->vm.heaps[i].start < walk->vm.heaps[i].bytes)
			return i + 1;
	return 0;
}

SHARED_INLINE bool hotspot_is_interpreter(const struct hotspot_walk *walk, uint64_t address)
{
	return address - walk->vm.interpreter < walk->interpreter_bytes;
}

SHARED_INLINE uint64_t hotspot_blob_member(const struct hotspot_walk *walk,
					   enum hotspot_fact member)
{
	return hotspot_member(walk, &walk->blob, member);
}

SHARED_INLINE bool hotspot_blob_holds(const struct hotspot_walk *walk, uint64_t address)
{
	return address - walk->blob_address <
	       (uint32_t)hotspot_blob_member(walk, HOTSPOT_BLOB_BYTES);
}

/* A member that is an address in some versions, and an offset from the blob in others. */
SHARED_INLINE uint64_t hotspot_blob_place(const struct hotspot_walk *walk, enum hotspot_fact member)
{
	uint64_t value = hotspot_blob_member(walk, member);

	return walk->layout.version < HOTSPOT_SPLIT_NMETHODS ? value
							     : walk->blob_address + (uint32_t)value;
}

/* Reads the header of the blob that holds the walk's pc. */
RUNTIME_FUNCTION int hotspot_find_blob(struct hotspot_walk *walk)
{
	if (!walk)
		return false;

	uint32_t number = hotspot_heap_of(walk, walk->at.pc);
	const struct hotspot_heap *heap = &walk->vm.heaps[(number - 1) % HOTSPOT_MOST_HEAPS];
	uint64_t segment = (walk->at.pc - heap->start) >> heap->shift % 64;
	uint8_t back = 1;

	for (uint32_t hop = 0; back; hop++) {
		if (hop == HOTSPOT_MOST_HOPS ||
		    !runtime_read(&walk->common, &back, 1, heap->map + segment) ||
		    back == HOTSPOT_FREE_SEGMENT)
			return false;
		segment -= back;
	}
	walk->blob_address = heap->start + (segment << heap->shift % 64) +
			     walk->layout.bytes[HOTSPOT_TYPE_BLOCK];
	/* The page after a small blob may be absent. */
	return (hotspot_read_object(walk, &walk->blob, HOTSPOT_TYPE_NMETHOD, walk->blob_address) ||
		hotspot_read_object(walk, &walk->blob, HOTSPOT_TYPE_BLOB, walk->blob_address)) &&
	       hotspot_blob_holds(walk, walk->at.pc);
}

SHARED_INLINE bool hotspot_blob_is_nmethod(const struct hotspot_walk *walk)
{
	return (uint16_t)hotspot_blob_member(walk, HOTSPOT_BLOB_HEADER_BYTES) ==
	       walk->layout.bytes[HOTSPOT_TYPE_NMETHOD];
}
