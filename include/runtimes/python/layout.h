/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where CPython keeps what we read, and how a walk describes a code object. */
#pragma once

#include "runtimes/runtime.h"

/* Offsets that are the same in every version that we read. */
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_BYTES_DATA 32
#define PYTHON_STRING_STATE 32
#define PYTHON_THREAD_NEXT 8
/* From 3.12, a frame with this owner or a higher one only marks a call of the loop. */
#define PYTHON_OWNED_BY_LOOP 3

/* A "cframe" is a record on the native stack, one for each call of the loop, up to 3.12. */
struct python_layout {
	uint16_t minor;
	uint16_t first_interpreter, next_interpreter, first_thread;
	uint16_t thread_id, thread_cframe;
	uint16_t thread_frame; /* 0 if only the cframe leads to it */
	uint16_t cframe_frame, cframe_previous;
	uint16_t frame_code, frame_previous, frame_position, frame_owner;
	uint16_t code_name, code_file, code_first_line, code_lines, code_instructions;
	uint16_t ascii_data, unicode_data;
};

_Static_assert(sizeof(struct python_layout) <= RUNTIME_LAYOUT_BYTES, "it fits an interpreter");

#define PYTHON_TEXT_BYTES 256
#define PYTHON_LINES_BYTES 8192

/* The end of a string. */
struct python_text {
	uint32_t whole_bytes;
	uint32_t width; /* of a character; 0 if it could not be read */
	uint64_t words[PYTHON_TEXT_BYTES / 8];
};

/* It is sent without the unused part of `lines`. A position is an instruction's index, plus one. */
struct python_code {
	struct code_message head;
	uint32_t minor;
	uint32_t first_line;
	struct python_text name, file;
	uint8_t lines[PYTHON_LINES_BYTES]; /* the start of co_linetable */
};
