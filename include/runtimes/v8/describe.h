/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells user space of V8's code and scripts, at first sight: later they may be moved or gone. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_NAME_BYTES 256
#define V8_MOST_WORDS 12
#define V8_MOST_INLINED 96
/* Together these leave room for the part that follows them. */
#define V8_INLININGS_BYTES 3072
#define V8_MACHINE_LENGTHS_BYTES 2048
#define V8_BYTECODE_BYTES 5120
#define V8_SAFEPOINTS_BYTES 3072
/* Each such stretch of Maglev's code is described apart, with some more on both sides. */
#define V8_STRETCH_BYTES 2048
#define V8_MARGIN_BYTES 768
#define V8_PIECES_PER_WALK 16
#define V8_SCRIPT_IS_SENT (~0UL)
#define V8_FUNCTION_WORK 16

/* ScopeInfo's flags, and the count of locals from which their names move to a table. */
#define V8_SCOPE_HAS_CLASS (1 << 10)
#define V8_SCOPE_HAS_NAME (3 << 12)
#define V8_SCOPE_HAS_INFERRED_NAME (1 << 14)
#define V8_SCOPE_MANY_LOCALS 75

SHARED_INLINE struct v8_description *v8_description(struct v8_walk *walk)
{
	return (void *)walk->message;
}

SHARED_INLINE struct v8_part *v8_last_part(struct v8_walk *walk)
{
	return (void *)((char *)v8_description(walk)->parts +
			runtime_at_most(walk->last_part, V8_LAST_PART_START));
}

SHARED_INLINE void v8_begin(struct v8_walk *walk, uint64_t id, enum v8_form form, uint32_t base)
{
	struct v8_description *description = v8_description(walk);

	description->head.id = id;
	description->head.runtime = RUNTIME_V8;
	description->form = form;
	description->base = base;
	walk->part_bytes = walk->last_part = 0;
}

SHARED_INLINE void v8_send(struct v8_walk *walk)
{
	runtime_send_code(&walk->common, &v8_description(walk)->head,
			  runtime_at_most(sizeof(struct v8_description) + walk->part_bytes,
					  sizeof(walk->message)));
}

/* Adds up to `limit` of the bytes at the address. False if there is no room for a part. */
RUNTIME_FUNCTION int v8_add_part(struct v8_walk *walk, uint64_t address, uint64_t whole,
				 uint64_t limit, uint32_t width)
{
	if (!walk || walk->part_bytes > V8_LAST_PART_START)
		return false;
	walk->last_part = walk->part_bytes;

	struct v8_part *part = v8_last_part(walk);
	uint64_t bytes = runtime_at_most(whole < limit ? whole : limit, V8_PART_BYTES);

	*part = (struct v8_part){ .width = width, .bytes = bytes, .is_cut = whole > limit };
	if (!width || (bytes && !runtime_read(&walk->common, part + 1, bytes, address)))
		part->width = part->bytes = 0;
	walk->part_bytes += sizeof(*part) + (part->bytes + 7) / 8 * 8;
	return true;
}

/* Adds the end of walk->text. */
SHARED_INLINE bool v8_add_name(struct v8_walk *walk)
{
	uint64_t whole = walk->text.length * walk->text.width;
	uint64_t skipped = whole > V8_NAME_BYTES ? whole - V8_NAME_BYTES : 0;

	return v8_add_part(walk, walk->text.data + skipped, whole, V8_NAME_BYTES, walk->text.width);
}

RUNTIME_FUNCTION int v8_add_bytes(struct v8_walk *walk, uint64_t array, uint64_t limit)
{
	if (!walk)
		return false;

	int type = v8_read_object(walk, array, V8_ARRAY_DATA);

	return v8_add_part(
		walk, walk->address + V8_ARRAY_DATA, v8_field(walk, V8_ARRAY_LENGTH) >> 32, limit,
		type == v8_layout(walk)->bytes_type || type == v8_layout(walk)->trusted_bytes_type);
}

/* To the last part, which is empty. V8 may keep it as a chain of pairs: a word, and the rest. */
SHARED_INLINE void v8_add_inferred_name(struct v8_walk *walk, uint64_t rest)
{
	uint64_t bytes = 0, width = 0;

	for (int i = 0; i < V8_MOST_WORDS && rest; i++) {
		uint64_t word = rest;
		uint32_t type = v8_read_object(walk, word, V8_STRING_DATA);

		rest = 0;
		if (type < V8_FIRST_OTHER_TYPE && (type & V8_STRING_SHAPE) == V8_STRING_PAIR) {
			word = v8_word(walk, walk->address + V8_STRING_DATA);
			rest = v8_word(walk, walk->address + V8_STRING_EXTRA);
			if (!rest)
				return;
		}
		if (!v8_find_text(walk, word) || (width && width != walk->text.width))
			return;
		width = walk->text.width;

		uint64_t more = walk->text.length * width;

		if (bytes + more > V8_NAME_BYTES ||
		    !runtime_read(&walk->common,
				  (char *)(v8_last_part(walk) + 1) +
					  runtime_at_most(bytes, V8_NAME_BYTES),
				  runtime_at_most(more, V8_NAME_BYTES), walk->text.data))
			return;
		bytes += more;
	}
	if (rest || !bytes)
		return;
	v8_last_part(walk)->width = width;
	v8_last_part(walk)->bytes = bytes;
	walk->part_bytes += (bytes + 7) / 8 * 8;
}

/*
 * Adds the name of walk->function. In its ScopeInfo the locals come first; then the name, what V8
 * has inferred from the place of a function that has none, and in older versions the start.
 */
RUNTIME_FUNCTION int v8_add_function(struct v8_walk *walk)
{
	if (!walk)
		return false;

	const struct v8_layout *layout = v8_layout(walk);
	uint64_t first_local = 8 + 8 * layout->scope_first_local_index;

	if (v8_read_object(walk, walk->function.scope, first_local) != layout->scope_type)
		return v8_add_part(walk, 0, 0, 0, 0);

	uint64_t flags = v8_field(walk, layout->scope_flags);
	uint64_t locals = v8_field(walk, V8_SCOPE_LOCAL_COUNT) >> 32;
	uint64_t at = walk->address + first_local + 8 * locals +
		      8 * (locals < V8_SCOPE_MANY_LOCALS ? locals : 1) +
		      8 * !!(flags & V8_SCOPE_HAS_CLASS);
	uint64_t name = 0, inferred = 0;

	if (flags & V8_SCOPE_HAS_NAME) {
		name = v8_word(walk, at);
		at += 16;
	}
	if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
		inferred = v8_word(walk, at);
		at += 8;
	}

	int32_t start = v8_integer(layout->scope_start ? v8_field(walk, layout->scope_start)
						       : v8_word(walk, at));

	bool has_no_name = !v8_is_object(name) || (v8_find_text(walk, name) && !walk->text.length);

	if (!(has_no_name ? v8_add_part(walk, 0, 0, 0, 1) : v8_add_name(walk)))
		return false;
	v8_last_part(walk)->script = walk->function.script_id;
	v8_last_part(walk)->start = start;
	if (has_no_name)
		v8_add_inferred_name(walk, inferred);
	return true;
}

/* Of walk->text. False if it must wait for another walk. */
RUNTIME_FUNCTION int v8_send_piece(struct v8_walk *walk, uint64_t index)
{
	if (!walk || (index && !walk->pieces_left) || !runtime_has_room(&walk->common) ||
	    !v8_spend(walk, 1))
		return false;

	uint64_t id = V8_PIECE_ID(walk->function.script_id, index);
	uint64_t skipped = index * V8_PIECE_BYTES;

	if (!runtime_code_is_new(&walk->common, id))
		return true;
	walk->pieces_left -= walk->pieces_left > 0;
	v8_begin(walk, id, V8_PIECE, 0);
	v8_add_part(walk, walk->text.data + skipped, walk->text.length * walk->text.width - skipped,
		    V8_PIECE_BYTES + walk->text.width, walk->text.width);
	v8_send(walk);
	return true;
}

/*
 * V8 has no table of lines until it has printed a stack, so user space needs the text of
 * walk->function's script. Each walk that meets a long one sends some more of it.
 */
RUNTIME_FUNCTION int v8_send_script(struct v8_walk *walk)
{
	if (!walk)
		return 0;

	uint64_t id = walk->function.script_id, key = hash_step(~walk->common.process, id);
	uint64_t next = runtime_recall(&walk->common, key);

	if (next == V8_SCRIPT_IS_SENT ||
	    v8_read_object(walk, walk->function.script, V8_SCRIPT_NUMBER) !=
		    v8_layout(walk)->script_type)
		return 0;

	uint64_t source = v8_field(walk, V8_SCRIPT_SOURCE);

	if (runtime_code_is_new(&walk->common, id)) {
		int32_t first_line = v8_integer(v8_field(walk, V8_SCRIPT_FIRST_LINE));

		v8_begin(walk, id, V8_SCRIPT, 0);
		v8_find_text(walk, v8_field(walk, V8_SCRIPT_NAME));
		v8_add_name(walk);
		v8_last_part(walk)->start = first_line;
		v8_find_text(walk, source);
		v8_add_part(walk, 0, 0, 0, walk->text.width);
		v8_send(walk);
	}
	v8_find_text(walk, source);
	for (int i = 0; i <= V8_PIECES_PER_WALK; i++, next++) {
		if (next * V8_PIECE_BYTES >= walk->text.length * walk->text.width) {
			next = V8_SCRIPT_IS_SENT;
			break;
		}
		if (!v8_send_piece(walk, next))
			break;
	}
	runtime_remember(&walk->common, key, next);
	return 0;
}

SHARED_INLINE bool v8_read_inlined(struct v8_walk *walk, uint64_t index)
{
	return v8_spend(walk, V8_FUNCTION_WORK) &&
	       v8_read_function(walk,
				v8_word(walk, walk->code.literals - 1 + V8_ARRAY_DATA + 8 * index));
}

SHARED_INLINE void v8_add_inlined(struct v8_walk *walk)
{
	for (uint64_t i = 0; i < V8_MOST_INLINED && i < walk->code.inlined_count; i++) {
		if (!v8_read_inlined(walk, i))
			walk->function.scope = 0;
		v8_add_function(walk);
	}
}

/* The frame's own copy of the bytecode may be stale, or a debugger's. */
SHARED_INLINE void v8_add_unoptimised(struct v8_walk *walk, enum v8_form form)
{
	const struct v8_layout *layout = v8_layout(walk);
	uint64_t bytecode = walk->function.data;

	if (form == V8_BASELINE) {
		struct v8_part *part;

		v8_add_part(walk, 0, 0, 0, 1);
		part = v8_last_part(walk);
		part->bytes = sizeof(layout->opcode_sizes);
		__builtin_memcpy(part + 1, layout->opcode_sizes, sizeof(layout->opcode_sizes));
		walk->part_bytes += sizeof(layout->opcode_sizes);
		v8_add_bytes(walk, walk->code.table, V8_MACHINE_LENGTHS_BYTES);
		bytecode = walk->code.data;
	} else if (v8_read_object(walk, bytecode, layout->code_data + 8) == layout->code_type) {
		bytecode = v8_field(walk, layout->code_data);
	}
	if (v8_read_object(walk, bytecode, layout->bytecode_table + 8) != layout->bytecode_type)
		return;
	if (form == V8_BASELINE)
		v8_add_part(walk, walk->address + layout->bytecode_start,
			    v8_field(walk, V8_ARRAY_LENGTH) >> 32, V8_BYTECODE_BYTES, 1);
	v8_add_bytes(walk, v8_field(walk, layout->bytecode_table), V8_PART_BYTES);
}

SHARED_INLINE void v8_add_maglev(struct v8_walk *walk, uint64_t base)
{
	uint64_t from = base > V8_MARGIN_BYTES ? base - V8_MARGIN_BYTES : 0;

	v8_add_part(walk, walk->code.start + walk->code.size, walk->code.metadata_size,
		    V8_SAFEPOINTS_BYTES, 1);
	v8_last_part(walk)->start = v8_layout(walk)->safepoint_count;
	v8_add_part(walk, walk->code.start + from, walk->code.exits - from,
		    V8_STRETCH_BYTES + 2 * V8_MARGIN_BYTES, 1);
	v8_last_part(walk)->start = (int32_t)from;
	v8_add_bytes(walk,
		     v8_word(walk, walk->code.start - v8_layout(walk)->stream_header +
					   V8_STREAM_RELOCATIONS),
		     V8_PART_BYTES);
	v8_last_part(walk)->start = (int32_t)walk->code.exits;
}

/* Returns the frame of walk->function at this offset of its code, and has that described. */
RUNTIME_FUNCTION uint64_t v8_make_frame(struct v8_walk *walk, uint32_t form, uint64_t offset)
{
	if (!walk)
		return 0;

	bool is_optimised = form == V8_OPTIMISED || form == V8_MAGLEV;
	uint64_t position = offset % (form == V8_MAGLEV ? V8_STRETCH_BYTES : RUNTIME_NO_POSITION);
	uint64_t base = offset - position;
	uint64_t hash = hash_step(form == V8_REGEXP ? walk->common.seed : walk->function.hash,
				  base << 8 | form);

	if (is_optimised)
		hash = hash_step(hash, walk->code.number);
	if (is_optimised || form == V8_BASELINE)
		hash = hash_step(hash, walk->code.size);
	if (form != V8_REGEXP)
		v8_send_script(walk);

	uint64_t id = RUNTIME_CODE_ID(hash), shared = walk->function.shared;

	if (!runtime_code_is_new(&walk->common, id))
		return FRAME_OF_RUNTIME(id, position);
	if (is_optimised) {
		for (uint64_t i = 0; i < V8_MOST_INLINED && i < walk->code.inlined_count; i++)
			if (v8_read_inlined(walk, i))
				v8_send_script(walk);
		if (!v8_read_function(walk, shared))
			walk->function.scope = 0;
	}
	v8_begin(walk, id, form, base);
	if (form != V8_REGEXP)
		v8_add_function(walk);
	if (is_optimised) {
		v8_add_inlined(walk);
		v8_add_bytes(walk, walk->code.inlinings, V8_INLININGS_BYTES);
		if (form == V8_MAGLEV)
			v8_add_maglev(walk, base);
		else
			v8_add_bytes(walk, walk->code.table, V8_PART_BYTES);
	} else if (form == V8_BASELINE || form == V8_INTERPRETED) {
		v8_add_unoptimised(walk, form);
	}
	v8_send(walk);
	return FRAME_OF_RUNTIME(id, position);
}
