/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives frames to HotSpot's methods, stubs and inlined scopes, and has the new ones described. */
#pragma once

#include "runtimes/hotspot/vm.h"

#define HOTSPOT_HAS_LINES 1
#define HOTSPOT_STUB_NAME_BYTES 64
/* Of a table of lines, for the id. */
#define HOTSPOT_HASHED_LINES_BYTES 64
/* The names of a description come first, and end within this many words. */
#define HOTSPOT_NAME_WORDS (4 * HOTSPOT_NAME_BYTES / 8)

SHARED_INLINE void hotspot_begin_code(struct hotspot_walk *walk, enum hotspot_code_kind kind)
{
	walk->code.kind = kind;
	walk->code.version = walk->layout.version;
	__builtin_memset(walk->code.bytes, 0, sizeof(walk->code.bytes));
	walk->code_words = 0;
}

SHARED_INLINE void hotspot_send_code(struct hotspot_walk *walk, uint64_t id)
{
	walk->code.head.id = id;
	walk->code.head.runtime = RUNTIME_HOTSPOT;
	runtime_send_code(
		&walk->common, &walk->code.head,
		runtime_at_most(offsetof(struct hotspot_code, words) + walk->code_words * 8,
				sizeof(walk->code)));
}

/* Adds a part to the description. Returns a hash of it, or 0 if it cannot be read. */
RUNTIME_FUNCTION uint64_t hotspot_add_part(struct hotspot_walk *walk, uint32_t part,
					   uint64_t address, uint64_t bytes)
{
	if (!walk || !bytes)
		return 0;

	uint64_t *words = &walk->code.words[walk->code_words % HOTSPOT_NAME_WORDS];
	uint64_t hash = hash_step(walk->common.seed, bytes);

	bytes = runtime_at_most(bytes, HOTSPOT_LINES_BYTES);
	words[(bytes - 1) / 8 % (HOTSPOT_LINES_BYTES / 8)] = 0;
	if (!runtime_read(&walk->common, words, bytes, address))
		return 0;
	walk->code.bytes[part % HOTSPOT_PARTS] = bytes;
	walk->code_words += (bytes + 7) / 8;
	for (uint64_t i = 0; i < HOTSPOT_NAME_BYTES / 8 && i * 8 < bytes; i++)
		hash = hash_step(hash, words[i]);
	return hash;
}

/* `place` holds the Symbol's address. Of a long one it takes the end. */
SHARED_INLINE uint64_t hotspot_add_symbol(struct hotspot_walk *walk, enum hotspot_part part,
					  uint64_t place)
{
	uint64_t symbol = hotspot_word(walk, place);
	uint64_t whole = hotspot_read(walk, symbol + walk->vm.facts[HOTSPOT_SYMBOL_LENGTH], 2);
	uint64_t bytes = runtime_at_most(whole, HOTSPOT_NAME_BYTES);

	return hotspot_add_part(
		walk, part, symbol + walk->vm.facts[HOTSPOT_SYMBOL_TEXT] + whole - bytes, bytes);
}

/* The most that the lines of the body in walk->object can take. Other tables follow them. */
SHARED_INLINE uint64_t hotspot_lines_bytes(const struct hotspot_walk *walk)
{
	uint64_t words = (uint32_t)hotspot_member(walk, &walk->object, HOTSPOT_BODY_WORDS);
	uint64_t rest = words * 8 - walk->layout.bytes[HOTSPOT_TYPE_BODY] - walk->bytecode_count;
	uint64_t likely = 3 * walk->bytecode_count + 8;

	if (!(hotspot_member(walk, &walk->object, HOTSPOT_BODY_FLAGS) & HOTSPOT_HAS_LINES))
		return 0;
	return rest < likely ? rest : likely;
}

/* Sets walk->method and the members after it, and returns its id. */
RUNTIME_FUNCTION uint64_t hotspot_identify_method(struct hotspot_walk *walk, uint64_t method)
{
	if (!walk)
		return 0;
	if (method == walk->method)
		return walk->method_id;

	const uint64_t *facts = walk->vm.facts;
	uint64_t body = hotspot_word(walk, method + facts[HOTSPOT_METHOD_BODY]);

	walk->method = method;
	walk->method_id = walk->bytecode_count = 0;
	if (!hotspot_read_object(walk, &walk->object, HOTSPOT_TYPE_BODY, body))
		return 0;
	walk->bytecodes = body + walk->layout.bytes[HOTSPOT_TYPE_BODY];
	walk->bytecode_count =
		(uint16_t)hotspot_member(walk, &walk->object, HOTSPOT_BODY_CODE_BYTES);
	hotspot_begin_code(walk, HOTSPOT_CODE_METHOD);

	uint64_t pool = hotspot_member(walk, &walk->object, HOTSPOT_BODY_POOL);
	uint64_t constants = pool + walk->layout.bytes[HOTSPOT_TYPE_POOL];
	uint64_t name = hotspot_add_symbol(
		walk, HOTSPOT_PART_NAME,
		constants + 8UL * (uint16_t)hotspot_member(walk, &walk->object, HOTSPOT_BODY_NAME));
	uint64_t class = hotspot_add_symbol(walk, HOTSPOT_PART_CLASS,
					    hotspot_word(walk, pool + facts[HOTSPOT_POOL_CLASS]) +
						    facts[HOTSPOT_CLASS_NAME]);

	if (!name || !class)
		return 0;

	uint64_t lines = walk->bytecodes + walk->bytecode_count,
		 lines_bytes = hotspot_lines_bytes(walk);
	uint64_t name_words = walk->code_words;
	uint64_t hash = hash_step(hash_step(name, walk->bytecode_count), class);

	hash = hash_step(
		hash, hotspot_add_part(walk, HOTSPOT_PART_LINES, lines,
				       runtime_at_most(lines_bytes, HOTSPOT_HASHED_LINES_BYTES)));
	walk->method_id = RUNTIME_CODE_ID(hash);
	if (!runtime_code_is_new(&walk->common, walk->method_id))
		return walk->method_id;
	walk->code_words = name_words;
	walk->code.bytes[HOTSPOT_PART_LINES] = 0;

	uint64_t file = hotspot_read(walk, pool + facts[HOTSPOT_POOL_FILE], 2);

	if (file)
		hotspot_add_symbol(walk, HOTSPOT_PART_FILE, constants + 8 * file);
	hotspot_add_part(walk, HOTSPOT_PART_LINES, lines, lines_bytes);
	hotspot_send_code(walk, walk->method_id);
	return walk->method_id;
}

/* At a bytecode of the method that was last identified. */
SHARED_INLINE uint64_t hotspot_method_frame(const struct hotspot_walk *walk, uint64_t index)
{
	bool is_known = walk->method_id && index < walk->bytecode_count;

	return FRAME_OF_RUNTIME(walk->method_id, is_known ? index : RUNTIME_NO_POSITION);
}

/* For code that is no method. With HOTSPOT_CODE_STUB it is the walk's blob. */
RUNTIME_FUNCTION uint64_t hotspot_stub_frame(struct hotspot_walk *walk, uint32_t kind)
{
	if (!walk)
		return 0;

	uint64_t hash = 0;

	hotspot_begin_code(walk, kind);
	if (kind == HOTSPOT_CODE_STUB)
		hash = hotspot_add_part(walk, HOTSPOT_PART_NAME,
					hotspot_blob_member(walk, HOTSPOT_BLOB_NAME),
					HOTSPOT_STUB_NAME_BYTES);

	uint64_t id = RUNTIME_CODE_ID(hash_step(walk->common.seed + kind, hash));

	if (runtime_code_is_new(&walk->common, id))
		hotspot_send_code(walk, id);
	return FRAME_OF_RUNTIME(id, RUNTIME_NO_POSITION);
}

/* HotSpot's PcDesc. */
struct hotspot_pc {
	int32_t offset;
	uint32_t scope;
	uint32_t others[2];
};

#define HOTSPOT_MOST_HALVINGS 20

SHARED_INLINE uint64_t hotspot_pc_count(const struct hotspot_walk *walk)
{
	return (uint32_t)(hotspot_blob_member(walk, HOTSPOT_NMETHOD_PCS_END) -
			  hotspot_blob_member(walk, HOTSPOT_NMETHOD_PCS)) /
	       sizeof(struct hotspot_pc);
}

/* Where a table of the nmethod is, given where its tables start in versions that split it. */
SHARED_INLINE uint64_t hotspot_table(const struct hotspot_walk *walk, enum hotspot_fact table,
				     enum hotspot_fact data)
{
	return (uint32_t)hotspot_blob_member(walk, table) +
	       (walk->layout.version < HOTSPOT_SPLIT_NMETHODS ? walk->blob_address
							      : hotspot_blob_member(walk, data));
}

/* The first word of the nmethod's first PcDesc that is not before the offset. */
RUNTIME_FUNCTION uint64_t hotspot_find_pc(struct hotspot_walk *walk, int64_t offset)
{
	if (!walk)
		return 0;

	uint64_t at = hotspot_table(walk, HOTSPOT_NMETHOD_PCS, HOTSPOT_NMETHOD_IMMUTABLE_DATA);
	uint64_t count = hotspot_pc_count(walk);

	/* The first of all is before any code. A step has no branch, for the verifier. */
	for (uint32_t i = 0; i < HOTSPOT_MOST_HALVINGS && count > 1; i++) {
		uint64_t half = count / 2 * sizeof(struct hotspot_pc);
		int32_t middle = 0;

		runtime_read(&walk->common, &middle, sizeof(middle), at + half);

		uint64_t is_before = (middle - offset) >> 63;

		__asm__ volatile("" : "+r"(is_before));
		at += half & is_before;
		count -= count / 2;
	}
	return hotspot_word(walk, at + sizeof(struct hotspot_pc));
}

/* Returns the number at walk->next_scope, and moves on. */
RUNTIME_FUNCTION uint64_t hotspot_take_number(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;

	uint64_t number =
		hotspot_number(hotspot_word(walk, walk->next_scope), walk->layout.version);

	walk->next_scope += number >> 32;
	return (uint32_t)number;
}

/* Adds the frame of the scope at this offset, and returns its caller's offset, or 0. */
RUNTIME_FUNCTION uint64_t hotspot_add_scope(struct hotspot_walk *walk, uint64_t offset)
{
	if (!walk)
		return 0;
	walk->next_scope = offset + (walk->layout.version < HOTSPOT_SPLIT_NMETHODS
					     ? hotspot_blob_member(walk, HOTSPOT_NMETHOD_SCOPES)
					     : hotspot_table(walk, HOTSPOT_NMETHOD_SCOPES,
							     HOTSPOT_NMETHOD_IMMUTABLE_DATA));

	uint64_t caller = hotspot_take_number(walk), method = hotspot_take_number(walk);
	uint64_t index = hotspot_take_number(walk);
	uint64_t methods =
		hotspot_table(walk, HOTSPOT_NMETHOD_METADATA, HOTSPOT_NMETHOD_MUTABLE_DATA);

	/* Both count from 1. An index of 0 is the method's entry. */
	hotspot_identify_method(walk, hotspot_word(walk, methods + 8 * (method - 1)));
	walk->scopes[walk->scope_count++ % HOTSPOT_MOST_SCOPES] =
		hotspot_method_frame(walk, index - (index > 0));
	return caller;
}

/* One frame for all of walk->scopes. */
RUNTIME_FUNCTION uint64_t hotspot_join_scopes(struct hotspot_walk *walk)
{
	if (!walk)
		return 0;
	if (walk->scope_count == 1)
		return walk->scopes[0];

	uint64_t hash = walk->common.seed;

	hotspot_begin_code(walk, HOTSPOT_CODE_SCOPES);
	walk->code_words = walk->scope_count;
	for (uint32_t i = 0; i < HOTSPOT_MOST_SCOPES && i < walk->scope_count; i++)
		hash = hash_step(hash, walk->code.words[i] = walk->scopes[i]);
	if (runtime_code_is_new(&walk->common, RUNTIME_CODE_ID(hash)))
		hotspot_send_code(walk, RUNTIME_CODE_ID(hash));
	return FRAME_OF_RUNTIME(RUNTIME_CODE_ID(hash), RUNTIME_NO_POSITION);
}

/* Beside a frame: the compiler has recorded this very address, as it does for each call. */
#define HOTSPOT_IS_RECORDED (1UL << 63)

/*
 * The frame at an address in the walk's nmethod. Between the addresses that the compiler has
 * recorded, it takes the scopes of the next one. An address and the number of its compilation tell
 * the code.
 */
SHARED_INLINE uint64_t hotspot_compiled_frame(struct hotspot_walk *walk, uint64_t pc,
					      bool is_in_body)
{
	uint64_t compilation = (uint32_t)hotspot_blob_member(walk, HOTSPOT_NMETHOD_COMPILE_ID);
	uint64_t key =
		hash_step(hash_step(walk->common.process, pc), compilation << 1 | is_in_body);
	uint64_t frame = runtime_recall(&walk->common, key);

	if (frame)
		return frame;

	uint32_t offset = pc - hotspot_blob_place(walk, HOTSPOT_BLOB_CODE);
	uint64_t found = is_in_body && hotspot_pc_count(walk) ? hotspot_find_pc(walk, offset) : 0;
	uint64_t scope = found >> 32, all_read = true;

	walk->scope_count = 0;
	for (uint32_t i = 0; i < HOTSPOT_MOST_SCOPES && scope; i++) {
		scope = hotspot_add_scope(walk, scope);
		all_read &= walk->method_id != 0;
	}
	if (scope || !walk->scope_count) {
		all_read = hotspot_identify_method(
			walk, hotspot_blob_member(walk, HOTSPOT_NMETHOD_METHOD));
		frame = hotspot_method_frame(walk, RUNTIME_NO_POSITION);
	} else {
		frame = hotspot_join_scopes(walk);
	}
	if (found && (uint32_t)found == offset)
		frame |= HOTSPOT_IS_RECORDED;
	if (all_read)
		runtime_remember(&walk->common, key, frame);
	return frame;
}
