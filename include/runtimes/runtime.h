/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What every runtime's walk is given, and what it gives back. */
#pragma once

#include "files.h"
#include "runtimes/kinds.h"
#include "stepper/walk.h"

/* Of different builds in one run. Number 0 stands for none. */
#define MAX_INTERPRETERS 256
#define RUNTIME_LAYOUT_BYTES 320

/* A program or library that holds a runtime. */
struct interpreter {
	uint32_t kind; /* enum runtime_kind */
	uint32_t last_code_offset;
	/* To the runtime's state, from file offset 0 of the first code segment, and of the last. */
	uint64_t distances[2];
	uint8_t layout[RUNTIME_LAYOUT_BYTES]; /* the runtime's own */
};

/* The address of the runtime's state in a process that has this mapping of its code. */
SHARED_INLINE uint64_t interpreter_state(const struct interpreter *interpreter,
					 const struct code_mapping *code)
{
	bool is_last = code->file_offset >= interpreter->last_code_offset;

	return code->start - code->file_offset +
	       (is_last ? interpreter->distances[1] : interpreter->distances[0]);
}

/*
 * A runtime's frame is the id of a function's code, and a position in it. The id is a hash of what
 * names the code, never of its address: code is freed and its address is used again. 0 is the id of
 * code that could not be read.
 */
#define RUNTIME_CODE_ID(hash) ((hash) >> 20)
#define RUNTIME_NO_POSITION 0xffff
#define FRAME_OF_RUNTIME(id, position) (FRAME_IN_RUNTIME | (id) << 16 | (position))
#define FRAME_CODE_ID(frame) (((frame) & (FRAME_IN_RUNTIME - 1)) >> 16)
#define FRAME_POSITION(frame) ((uint16_t)(frame))

/* MESSAGE_RUNTIME_CODE. The runtime's own description of the code follows. */
struct code_message {
	uint64_t kind;
	uint64_t id;
	uint64_t runtime; /* enum runtime_kind */
};

struct native_frame {
	uint64_t pc, sp, fp;
};

/*
 * A thread's frames, innermost first, in groups: one for each call of the interpreter's loop. A
 * group starts with an address inside that call's native frame. It is sent as MESSAGE_RUNTIME_STACK
 * ahead of a stack copy, with only `count` words. A runtime that steps sends the frames that were
 * walked so far instead, and the one that is next.
 */
struct runtime_stack {
	uint64_t kind;
	uint64_t token; /* as in the copy. Its low bits are the sender's, a CPU and a context. */
	uint32_t count; /* of the words of whole groups */
	uint32_t used;	/* the same, with those of the group that is still open */
	uint64_t is_cut;
	struct native_frame next; /* all 0 with groups */
	uint64_t words[STACK_MAX_FRAMES];
};

#define RUNTIME_SENDER_BITS 20
/* The rest of the word that starts a group. */
#define GROUP_NATIVE_FRAMES(word) ((uint16_t)((word) >> 32))
#define GROUP_KEEPS_FIRST (1UL << 48)

SHARED_INLINE bool runtime_stack_is_full(const struct runtime_stack *stack)
{
	return stack->used + 2 > STACK_MAX_FRAMES;
}

SHARED_INLINE void runtime_stack_add(struct runtime_stack *stack, uint64_t frame)
{
	stack->used += stack->used == stack->count;
	stack->words[stack->used++ % STACK_MAX_FRAMES] = frame;
}

/* The group goes with so many native frames. It replaces them, but may leave the first in place. */
SHARED_INLINE void runtime_stack_end_span(struct runtime_stack *stack, uint32_t native_address,
					  uint16_t native_frames, bool keeps_first)
{
	if (stack->used == stack->count)
		return;
	stack->words[stack->count % STACK_MAX_FRAMES] =
		native_address | (uint64_t)native_frames << 32 | keeps_first * GROUP_KEEPS_FIRST;
	stack->count = stack->used;
}

SHARED_INLINE void runtime_stack_end_group(struct runtime_stack *stack, uint64_t native_address)
{
	runtime_stack_end_span(stack, native_address, 1, false);
}

/* The compiler may not look through it, so that the verifier sees the bound on what is used. */
SHARED_INLINE uint64_t runtime_at_most(uint64_t value, uint64_t limit)
{
	__asm__ volatile("" : "+r"(value));
	if (value > limit)
		value = limit;
	__asm__ volatile("" : "+r"(value));
	return value;
}

/*
 * The first member of each runtime's own walk. That is one source for BPF and for the host, and its
 * includer defines:
 *
 *   bool runtime_read(struct runtime_walk *, void *to, uint64_t bytes, uint64_t address);
 *   bool runtime_code_is_new(struct runtime_walk *, uint64_t id);
 *   void runtime_send_code(struct runtime_walk *, struct code_message *, uint64_t bytes);
 *   bool runtime_has_room(struct runtime_walk *), for a description that can wait;
 *   struct walk *runtime_native_walk(struct runtime_walk *), which may be NULL;
 *   uint64_t runtime_recall(struct runtime_walk *, uint64_t key), which may give 0 at any time;
 *   void runtime_remember(struct runtime_walk *, uint64_t key, uint64_t value);
 *   RUNTIME_FUNCTION, before a function whose pointers may be NULL, and that returns an integer;
 *   RUNTIME_LOOP(name, type, step), which defines name(type *, limit) to call step(type *) until
 *   that returns false.
 *
 * A walk fills `stack`. That of STEPPING_RUNTIME gets a native walk which has stopped with
 * STACK_AT_JIT_CODE. If the code is its own, it adds to that walk, and either ends it or moves it
 * to the next native frame, with the frame pointer's value and STACK_GOES_ON.
 */
struct runtime_walk {
	struct interpreter interpreter;
	struct user_registers registers; /* the thread's */
	uint64_t state;			 /* from interpreter_state */
	uint64_t thread_pointer;
	uint64_t is_first_thread; /* of its process */
	uint64_t thread;  /* the runtime's record of the thread: a guess before, the answer after */
	uint64_t seed;	  /* of ids, so that no process can make its code pass for another's */
	uint64_t process; /* for the keys of hints; it changes when code must be described again */
	uint64_t thread_key; /* no other thread has it, even later */
	uint64_t port;	     /* the includer's own */
	struct runtime_stack stack;
};
