/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Where V8 keeps what we read, and how a walk describes code and scripts. */
#pragma once

#include "runtimes/runtime.h"

/* Offsets that are the same in every version that we read. */
#define V8_MAP_TYPE 12
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16
#define V8_STRING_LENGTH 12
#define V8_STRING_DATA 16  /* or the string that holds it */
#define V8_STRING_EXTRA 24 /* an external one's characters; a slice's start; a pair's second */
#define V8_SHARED_DATA 8
#define V8_WRAPPED_SHARED 8
#define V8_SCOPE_LOCAL_COUNT 24
#define V8_SCRIPT_SOURCE 8
#define V8_SCRIPT_NAME 16
#define V8_SCRIPT_FIRST_LINE 24
#define V8_SCRIPT_NUMBER 64
#define V8_STREAM_CODE 8
#define V8_STREAM_RELOCATIONS 16
#define V8_CODE_START 40
#define V8_REGEXP_KIND 3

/*
 * A "shared" is a SharedFunctionInfo: what all closures of a function have in common. A "stream"
 * is an InstructionStream: a header, and then the machine code of a Code object.
 */
struct v8_layout {
	uint16_t first_function_type, last_function_type, shared_type, script_type, scope_type;
	uint16_t code_type, bytecode_type, bytes_type, trusted_bytes_type;
	uint16_t wrapper_type; /* 0 if optimised code points straight at its shared */
	uint16_t function_shared;
	uint16_t shared_scope, shared_script, shared_flags;
	uint16_t scope_flags, scope_first_local_index;
	uint16_t scope_start; /* 0 if it follows the names */
	uint16_t stream_header;
	uint16_t code_data, code_table, code_flags, code_size, baseline_kind;
	uint16_t safepoint_count;
	uint16_t bytecode_table, bytecode_start, bytecode_register, bytecode_offset_register;
	/* Indices in the deoptimisation data of optimised code. */
	uint16_t inlined_count_index, literals_index, number_index, shared_index, inlinings_index;
	/* By opcode: its length, plus 16 for each operand that a prefix widens. 0 if not known. */
	_Alignas(8) uint8_t opcode_sizes[224];
};

_Static_assert(sizeof(struct v8_layout) <= RUNTIME_LAYOUT_BYTES, "it fits an interpreter");

/* What a description is of, and the parts that it has. */
enum v8_form {
	V8_FUNCTION,	/* a name. The frame's place in it is not known */
	V8_INTERPRETED, /* a name, positions */
	V8_BASELINE,	/* a name, opcode sizes, machine lengths, bytecode, positions */
	V8_OPTIMISED,	/* a name, the names of inlined functions, inlinings, positions */
	V8_MAGLEV,    /* the same, but safepoints, machine code and relocations for the positions */
	V8_REGEXP,    /* none */
	V8_SCRIPT,    /* its name, and no bytes of its text, for the width */
	V8_PIECE,     /* some of a script's text */
	V8_LINE_ENDS, /* what user space keeps of a piece */
};

/* `bytes` follow it, and then padding to a multiple of 8. */
struct v8_part {
	uint64_t script; /* of a function: the id of its script's description */
	/*
	 * Of a function, its position in the script; of a script, its line; of machine code, its
	 * offset; of relocations, the offset of the exits; of safepoints, where their count is.
	 */
	int32_t start;
	uint32_t width; /* of a character, or 1; 0 if it could not be read */
	uint32_t bytes;
	uint32_t is_cut;
};

/* For the verifier's sake, a part has one limit for its start and another for its length. */
#define V8_LAST_PART_START 9216
#define V8_PART_BYTES 12288
/* A piece has one more character, to tell CR from CRLF. */
#define V8_PIECE_BYTES (V8_PART_BYTES - 8)
#define V8_PIECE_ID(script, index) RUNTIME_CODE_ID(hash_step(hash_step(V8_PIECE, script), index))

/* A frame's position is an offset in bytecode or machine code, counted from `base`. */
struct v8_description {
	struct code_message head;
	uint32_t form; /* enum v8_form */
	uint32_t base;
	uint64_t parts[];
};
