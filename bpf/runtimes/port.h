/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The port of include/runtimes/runtime.h in BPF. Each runtime has an object of its own, which
 * shares the sampler's unwinders and ring, and is reached through core/runtime_frames.h. A walk's
 * `port` is its enum context.
 */
#pragma once

#include "core/user_stack.h"
#include "runtimes/runtime.h"
#include "runtimes/variables.h"

struct walker_variables walker;

/* The ids of the code that user space has been told of. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, uint32_t);
} described SEC(".maps");

SHARED_INLINE bool runtime_read(struct runtime_walk *walk, void *to, uint64_t bytes,
				uint64_t address)
{
	return bpf_probe_read_user(to, bytes, (void *)address) == 0;
}

SHARED_INLINE bool runtime_code_is_new(struct runtime_walk *walk, uint64_t id)
{
	return !bpf_map_lookup_elem(&described, &id) &&
	       bpf_map_update_elem(&described, &id, &(uint32_t){ 0 }, BPF_NOEXIST) == 0;
}

SHARED_INLINE void runtime_send_code(struct runtime_walk *walk, struct code_message *message,
				     uint64_t bytes)
{
	message->kind = MESSAGE_RUNTIME_CODE;
	if (send_message(message, bytes))
		return;
	bpf_map_delete_elem(&described, &(uint64_t){ message->id });
	__sync_fetch_and_add(&walker.epoch, 1);
}

/* Three quarters of the ring are kept for the messages that cannot wait. */
SHARED_INLINE bool runtime_has_room(struct runtime_walk *walk)
{
	return ring_room() > bpf_ringbuf_query(&messages, BPF_RB_RING_SIZE) / 4 * 3;
}

SHARED_INLINE struct walk *runtime_native_walk(struct runtime_walk *walk)
{
	struct unwinder *unwinder = unwinder_of(walk->port);

	return unwinder ? &unwinder->walk : NULL;
}

SHARED_INLINE uint64_t runtime_recall(struct runtime_walk *walk, uint64_t key)
{
	volatile struct hint *hint = &walker.hints[key % HINTS];
	uint64_t value = hint->value;

	return (hint->key_xor_value ^ value) == key ? value : 0;
}

SHARED_INLINE void runtime_remember(struct runtime_walk *walk, uint64_t key, uint64_t value)
{
	if (runtime_recall(walk, key) != value)
		walker.hints[key % HINTS] = (struct hint){ key ^ value, value };
}

#define RUNTIME_FUNCTION VERIFIED_ONCE
#define RUNTIME_LOOP(name, type, step)                                                             \
	static long name##_next(uint32_t index, typeof(type) **walk)                               \
	{                                                                                          \
		return !step(*walk);                                                               \
	}                                                                                          \
	SHARED_INLINE void name(typeof(type) *walk, uint32_t limit)                                \
	{                                                                                          \
		bpf_loop(limit, name##_next, &(typeof(type) *){ walk }, 0);                        \
	}
