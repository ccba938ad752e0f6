/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Allocation sites: user stacks that probes take, and that user space keeps under an id. */
#pragma once

#include "core/stack_copy.h"

#define SITE_COPIED (1UL << 63)
#define HASHED_WORDS 64

/* The state of CONTEXT_TASK, and its lock. */
struct site_taker {
	uint32_t in_use;
	struct site_message message;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct site_taker);
} site_takers SEC(".maps");

SHARED_INLINE struct site_taker *site_taker(void)
{
	return bpf_map_lookup_elem(&site_takers, &(uint32_t){ 0 });
}

/* Call before any use of CONTEXT_TASK. False if a task that we have preempted is using it. */
SHARED_INLINE bool task_context_lock(void)
{
	struct site_taker *taker = site_taker();

	return taker && !__sync_lock_test_and_set(&taker->in_use, 1);
}

SHARED_INLINE void task_context_unlock(void)
{
	struct site_taker *taker = site_taker();

	if (taker)
		__sync_lock_test_and_set(&taker->in_use, 0);
}

/* Returns the id of the walk's stack, and announces a new one. */
VERIFIED_ONCE uint64_t announce_site(struct walk *walk)
{
	struct site_taker *taker = site_taker();

	if (!taker || !walk)
		return 0;

	struct site_message *message = &taker->message;
	uint64_t depth = walk->depth;
	uint64_t id = 0;

	for (uint32_t i = 0; i < SITE_MAX_FRAMES && i < walk->depth; i++) {
		message->frames[i] = walk->frames[i];
		id = hash_step(id, message->frames[i]);
	}
	id &= ~SITE_COPIED;
	if (!announcement_due(MESSAGE_SITE, id))
		return id;
	message->kind = MESSAGE_SITE;
	message->id = id;
	message->depth = depth;
	opaque(depth);
	if (depth > SITE_MAX_FRAMES ||
	    !send_message(message, offsetof(struct site_message, frames) + depth * 8))
		announcement_failed(MESSAGE_SITE, id);
	return id;
}

struct hash_loop {
	struct unwinder *unwinder;
	uint64_t hash;
};

static long hash_code_word(uint32_t index, struct hash_loop *loop)
{
	struct unwinder *unwinder = loop->unwinder;
	struct mapping mapping = {};
	uint64_t word;

	if (!port_read(unwinder, unwinder->registers.general[ARCH_STACK_POINTER] + index * 8UL,
		       &word))
		return 1;
	if (word >= LEAST_ADDRESS && find_mapping(CONTEXT_TASK, word, &mapping) &&
	    mapping.flags & VM_EXEC)
		loop->hash = hash_step(loop->hash + index, word);
	return 0;
}

/*
 * An id for a stack that cannot be unwound yet, from its depth and the code addresses near its top.
 * A program may allocate thousands of times before its tables are loaded, and each distinct stack
 * is copied out only once.
 */
VERIFIED_ONCE uint64_t raw_stack_id(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	uint64_t process = current_address_space();
	struct hash_loop loop = { unwinder,
				  hash_step(hash_step(process, unwinder->registers.pc),
					    unwinder->registers.general[ARCH_STACK_POINTER]) };

	bpf_loop(HASHED_WORDS, hash_code_word, &loop, 0);
	return loop.hash | SITE_COPIED;
}

/* The id of the current task's user stack, or 0. The caller holds task_context_lock. */
SHARED_INLINE uint64_t record_site(void)
{
	struct unwinder *unwinder = unwinder_of(CONTEXT_TASK);

	if (!unwinder || unwinder_enter(unwinder, CONTEXT_TASK) != USER_64_BIT)
		return 0;
	unwind_user_stack(unwinder, SITE_MAX_FRAMES);

	struct stack_copy *copy = stack_copy_of(CONTEXT_TASK);

	if (copy && unwinder->walk.end == STACK_TABLE_NOT_READY) {
		uint64_t id = copy->message.site = raw_stack_id(unwinder);

		copy->message.skipped_frames = 0;
		if (!announcement_due(MESSAGE_SITE, id) || send_stack_copy(copy, unwinder))
			return id;
		announcement_failed(MESSAGE_SITE, id);
	}
	return announce_site(&unwinder->walk);
}
