/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Walks a thread's CPython frames, through the port that runtimes/runtime.h describes. Nothing that
 * it reads is trusted.
 */
#pragma once

#include "runtimes/numbers.h"
#include "runtimes/python/layout.h"

/* Of threads that are searched, and of frames that are followed. */
#define PYTHON_MOST_STEPS 4096
#define PYTHON_FRAME_BYTES 80
#define PYTHON_3_10_FRAME_BYTES 104
#define PYTHON_CODE_BYTES 144
#define PYTHON_TEXT_HEAD_BYTES 40
#define PYTHON_LONGEST_TEXT (1 << 24)
/* As an id: code that the interpreter puts between a class and its __init__, and never shows. */
#define PYTHON_HIDDEN_CODE 1

/* The start of one of CPython's structures. */
struct python_object {
	uint64_t words[32];
};

struct python_walk {
	struct runtime_walk common;
	struct python_layout layout;
	uint64_t next_interpreter, next_thread, oldest_thread; /* of the search */
	uint64_t frame, cframe;
	uint64_t outer_frame, outer_cframe; /* in 3.11, where the next group starts */
	int64_t surplus;		    /* in 3.10, of frames over cframes */
	/* The last that were read. Within one walk, an address stands for one object. */
	uint64_t code_address, code_id, code_length;
	uint64_t file_address, file_hash;
	struct python_object object, text_head;
	struct python_text lines_end;
	struct python_code code;
};

SHARED_INLINE uint64_t python_field(const struct python_object *object, uint64_t offset)
{
	return object->words[offset / 8 % 32] >> offset % 8 * 8;
}

/* 0 if it cannot be read. */
SHARED_INLINE uint64_t python_word(struct python_walk *walk, uint64_t address)
{
	return runtime_number(&walk->common, address, sizeof(uint64_t));
}

/* A state has its thread's pthread_t. */
SHARED_INLINE bool python_is_own_state(struct python_walk *walk, uint64_t thread)
{
	uint64_t id = python_word(walk, thread + walk->layout.thread_id);

	return walk->common.thread_pointer - id < PTHREAD_PLACES;
}

/* Whether the state runs a frame. If so the walk starts there. */
RUNTIME_FUNCTION int python_enter_thread(struct python_walk *walk, uint64_t thread)
{
	if (!walk)
		return false;

	const struct python_layout *layout = &walk->layout;

	walk->common.thread = thread;
	walk->cframe =
		layout->thread_cframe ? python_word(walk, thread + layout->thread_cframe) : 0;
	walk->frame = python_word(walk, layout->thread_frame ? thread + layout->thread_frame
							     : walk->cframe + layout->cframe_frame);
	return walk->frame != 0;
}

/* The lists have a thread even while it does not hold the interpreter's lock. */
RUNTIME_FUNCTION int python_search_step(struct python_walk *walk)
{
	if (!walk)
		return false;

	uint64_t interpreter = walk->next_interpreter, thread = walk->next_thread;

	if (thread) {
		walk->next_thread = python_word(walk, thread + PYTHON_THREAD_NEXT);
		walk->oldest_thread = thread;
		return !python_is_own_state(walk, thread) || !python_enter_thread(walk, thread);
	}
	if (!interpreter)
		return false;
	walk->next_thread = python_word(walk, interpreter + walk->layout.first_thread);
	walk->next_interpreter = python_word(walk, interpreter + walk->layout.next_interpreter);
	return true;
}

RUNTIME_LOOP(python_search, struct python_walk, python_search_step)

/* Reads the end of `length` characters at the address, and returns a hash of it, or 0. */
RUNTIME_FUNCTION uint64_t python_read_text(struct python_walk *walk, struct python_text *text,
					   uint64_t address, uint64_t length, uint64_t width)
{
	if (!walk || !text || length > PYTHON_LONGEST_TEXT)
		return 0;

	uint64_t whole = length * width, bytes = runtime_at_most(whole, PYTHON_TEXT_BYTES);

	text->words[(bytes - 1) / 8 % (PYTHON_TEXT_BYTES / 8)] = 0;
	if (!runtime_read(&walk->common, text->words, bytes, address + whole - bytes))
		return 0;
	text->whole_bytes = whole;
	text->width = width;

	uint64_t hash = hash_step(walk->common.seed, whole << 8 | width);

	for (uint64_t i = 0; i < PYTHON_TEXT_BYTES / 8 && i * 8 < bytes; i++)
		hash = hash_step(hash, text->words[i]);
	return hash;
}

RUNTIME_FUNCTION uint64_t python_read_string(struct python_walk *walk, struct python_text *text,
					     uint64_t string)
{
	if (!walk || !text)
		return 0;
	text->width = 0;
	if (!runtime_read(&walk->common, &walk->text_head, PYTHON_TEXT_HEAD_BYTES, string))
		return 0;

	uint64_t state = python_field(&walk->text_head, PYTHON_STRING_STATE);
	uint64_t width = state >> 2 & 7;
	bool is_compact = state & 1 << 5, is_ascii = state & 1 << 6;

	if (!is_compact || (width != 1 && width != 2 && width != 4))
		return 0;
	return python_read_text(
		walk, text,
		string + (is_ascii ? walk->layout.ascii_data : walk->layout.unicode_data),
		python_field(&walk->text_head, PYTHON_OBJECT_LENGTH), width);
}

RUNTIME_FUNCTION int python_describe_code(struct python_walk *walk, uint64_t id, uint64_t lines)
{
	if (!walk || !runtime_code_is_new(&walk->common, id))
		return 0;

	struct python_code *code = &walk->code;
	uint64_t bytes = runtime_at_most(walk->lines_end.whole_bytes, PYTHON_LINES_BYTES);

	if (!runtime_read(&walk->common, code->lines, bytes, lines + PYTHON_BYTES_DATA))
		bytes = 0;
	code->head.id = id;
	code->head.runtime = RUNTIME_PYTHON;
	code->minor = walk->layout.minor;
	runtime_send_code(&walk->common, &code->head, offsetof(struct python_code, lines) + bytes);
	return 0;
}

/* Returns the code object's id, and has it described if that is new. It overwrites walk->object. */
RUNTIME_FUNCTION uint64_t python_identify_code(struct python_walk *walk, uint64_t address)
{
	if (!walk || !runtime_read(&walk->common, &walk->object, PYTHON_CODE_BYTES, address))
		return 0;

	const struct python_layout *layout = &walk->layout;
	struct python_code *code = &walk->code;
	uint64_t name = python_field(&walk->object, layout->code_name);
	uint64_t file = python_field(&walk->object, layout->code_file);

	walk->code_length = python_field(&walk->object, PYTHON_OBJECT_LENGTH);
	code->first_line = python_field(&walk->object, layout->code_first_line);
	if (name == file && name && !code->first_line)
		return PYTHON_HIDDEN_CODE;
	if (file != walk->file_address) {
		walk->file_address = file;
		walk->file_hash = python_read_string(walk, &code->file, file);
	}

	uint64_t hash = python_read_string(walk, &code->name, name);

	if (!hash)
		return 0;
	hash = hash_step(hash, (uint64_t)code->first_line << 8 | layout->minor);
	hash = hash_step(hash, walk->file_hash);

	uint64_t lines = python_field(&walk->object, layout->code_lines);

	walk->lines_end.whole_bytes = 0;
	hash = hash_step(hash,
			 python_read_text(walk, &walk->lines_end, lines + PYTHON_BYTES_DATA,
					  python_word(walk, lines + PYTHON_OBJECT_LENGTH), 1));
	python_describe_code(walk, RUNTIME_CODE_ID(hash), lines);
	return RUNTIME_CODE_ID(hash);
}

/* Adds the frame that is in walk->object. */
SHARED_INLINE void python_add_frame(struct python_walk *walk)
{
	if (runtime_stack_is_full(&walk->common.stack)) {
		walk->common.stack.is_cut = true;
		return;
	}

	/* 3.14 has tags in the pointer's low bits. */
	uint64_t code = python_field(&walk->object, walk->layout.frame_code) & ~7UL;
	uint64_t position = python_field(&walk->object, walk->layout.frame_position);

	if (code != walk->code_address) {
		walk->code_address = code;
		walk->code_id = python_identify_code(walk, code);
	}

	uint64_t id = walk->code_id;

	if (id == PYTHON_HIDDEN_CODE)
		return;
	if (walk->layout.minor == 10) {
		position = (uint32_t)(position + 1);
	} else {
		position = (position + 2 - code - walk->layout.code_instructions) / 2;
		/* The frame is half made, or its code is gone. */
		if (position > walk->code_length + 1)
			id = 0;
	}
	if (position > RUNTIME_NO_POSITION || !id)
		position = RUNTIME_NO_POSITION;
	runtime_stack_add(&walk->common.stack, FRAME_OF_RUNTIME(id, position));
}

SHARED_INLINE void python_find_outer_group(struct python_walk *walk)
{
	walk->outer_cframe = python_word(walk, walk->cframe + walk->layout.cframe_previous);
	walk->outer_frame = python_word(walk, walk->outer_cframe + walk->layout.cframe_frame);
}

/* Up to 3.11: ends the group if walk->frame, the next, belongs to another call of the loop. */
RUNTIME_FUNCTION int python_follow_cframes(struct python_walk *walk)
{
	if (!walk ||
	    (walk->layout.minor == 10 ? walk->surplus-- > 0 : walk->frame != walk->outer_frame))
		return 0;
	runtime_stack_end_group(&walk->common.stack, walk->cframe);
	walk->cframe = walk->outer_cframe;
	python_find_outer_group(walk);
	return 0;
}

RUNTIME_FUNCTION int python_frame_step(struct python_walk *walk)
{
	if (!walk)
		return false;

	const struct python_layout *layout = &walk->layout;
	struct runtime_stack *stack = &walk->common.stack;
	uint64_t frame = walk->frame;

	if (!runtime_read(&walk->common, &walk->object,
			  layout->minor == 10 ? PYTHON_3_10_FRAME_BYTES : PYTHON_FRAME_BYTES,
			  frame))
		return false;
	walk->frame = python_field(&walk->object, layout->frame_previous);
	if (layout->minor < 12 ||
	    (uint8_t)python_field(&walk->object, layout->frame_owner) < PYTHON_OWNED_BY_LOOP)
		python_add_frame(walk);
	else
		runtime_stack_end_group(stack, frame);
	if (layout->minor < 12)
		python_follow_cframes(walk);
	return walk->frame && !(stack->is_cut && stack->used == stack->count);
}

RUNTIME_LOOP(python_follow_frames, struct python_walk, python_frame_step)

/*
 * In 3.10 each frame has a call of the loop, but a frame that returns loses its cframe first. This
 * goes along both chains, and uses the `outer` members for it.
 */
RUNTIME_FUNCTION int python_count_step(struct python_walk *walk)
{
	if (!walk)
		return false;
	walk->outer_cframe = python_word(walk, walk->outer_cframe + walk->layout.cframe_previous);
	walk->surplus += !walk->outer_cframe;
	walk->outer_frame = python_word(walk, walk->outer_frame + walk->layout.frame_previous);
	return walk->outer_frame != 0;
}

RUNTIME_LOOP(python_count_surplus, struct python_walk, python_count_step)

/* Fills walk->common.stack, which is empty at first. */
RUNTIME_FUNCTION int python_walk_thread(struct python_walk *walk)
{
	if (!walk)
		return 0;
	__builtin_memcpy(&walk->layout, walk->common.interpreter.layout, sizeof(walk->layout));
	walk->frame = walk->next_thread = walk->oldest_thread = walk->surplus = 0;
	walk->code_address = walk->code_id = walk->file_address = walk->file_hash = 0;
	walk->code.file.width = 0;
	if (!walk->common.thread || !python_is_own_state(walk, walk->common.thread) ||
	    !python_enter_thread(walk, walk->common.thread)) {
		walk->next_interpreter =
			python_word(walk, walk->common.state + walk->layout.first_interpreter);
		python_search(walk, PYTHON_MOST_STEPS);
	}
	/* If these are another thread's frames, no native frame holds them, and the merge drops
	 * them. */
	if (THREAD_POINTER_LAGS && !walk->frame && walk->common.is_first_thread)
		python_enter_thread(walk, walk->oldest_thread);
	if (!walk->frame)
		return 0;
	if (walk->layout.minor == 10) {
		walk->outer_frame = walk->frame;
		walk->outer_cframe = walk->cframe;
		python_count_surplus(walk, PYTHON_MOST_STEPS);
	}
	if (walk->layout.minor < 12)
		python_find_outer_group(walk);
	python_follow_frames(walk, PYTHON_MOST_STEPS);
	return 0;
}
