/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A sample at an instruction with no recipe goes to user space with its registers and its code.
 * The address comes back, and the thread's next sample finds its object and queues its probe.
 */
#pragma once

#include "core/ordering.h"
#include "core/ring.h"
#include "memory/probe.h"

/* More than one, so that a thread catches up after user space was busy. */
#define LATE_ACCESSES_PER_SAMPLE 4

SHARED_ARRAY(late_queues, struct late_queue);

/* Where a sample was taken, in the kernel or in user code. */
struct sampled_code {
	uint64_t slots[RECIPE_SLOTS];
	uint64_t conditions_met;
	uint64_t frame;
	uint64_t recipe_key;
};

/* Gives the sample's token, or 0. Half the ring is left to messages that do not come again. */
VERIFIED_ONCE uint64_t send_undecoded(struct sampled_code *code, uint32_t tid)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct undecoded_message *message;

	if (!config.estimates || !code ||
	    estimate_control.last_token > estimate_control.last_token_read + MOST_UNDECODED ||
	    ring_room() < bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) ||
	    !(message = bpf_ringbuf_reserve(&messages, sizeof(*message), 0)))
		return 0;

	uint64_t token = __sync_fetch_and_add(&estimate_control.last_token, 1) + 1;
	uint64_t first = code->slots[RECIPE_SLOT_IP] / CODE_BLOCK_BYTES - CODE_BLOCKS / 2;

	message->kind = MESSAGE_ESTIMATE;
	message->token = token;
	message->recipe_key = code->recipe_key;
	message->frame = code->frame;
	message->address_space = address_space_of(task);
	message->conditions_met = code->conditions_met;
	message->tid = tid;
	__builtin_memcpy(message->slots, code->slots, sizeof(message->slots));
	message->blocks_read = 0;
#pragma unroll
	for (int i = 0; i < CODE_BLOCKS; i++)
		if (read_memory(message->code[i], CODE_BLOCK_BYTES, (first + i) * CODE_BLOCK_BYTES))
			message->blocks_read |= 1 << i;
	bpf_ringbuf_submit(message, 0);
	return token;
}

SHARED_INLINE struct late_queue *late_queue_of(const struct sample *sample)
{
	uint32_t index = sample->key.tid % estimate_control.late_queue_count;

	return bpf_map_lookup_elem(&late_queues, &index);
}

/*
 * Lends the sample's key, which has no access yet, to the next late one. The caller finds its
 * object, and then calls late_access_end. False if none waits.
 */
VERIFIED_ONCE int late_access_begin(struct sample *sample)
{
	struct late_queue *queue = config.estimates && sample ? late_queue_of(sample) : NULL;

	if (!queue || (int32_t)(load_acquire(&queue->written) - queue->answered) <= 0)
		return false;

	struct late_access *access = &queue->slots[queue->answered % LATE_QUEUE_SLOTS];

	if (access->tid != sample->key.tid || access->address_space != current_address_space()) {
		queue->answered++;
		return false;
	}
	take_address(&sample->key, access->address, access->instruction, false);
	return true;
}

VERIFIED_ONCE int late_access_end(struct sample *sample)
{
	struct late_queue *queue = config.estimates && sample ? late_queue_of(sample) : NULL;

	if (!queue)
		return 0;

	struct count_key *key = &sample->key;
	uint32_t index = queue->answered;
	struct late_access *access = &queue->slots[index % LATE_QUEUE_SLOTS];

	/* A thread on another CPU may have passed over it meanwhile. */
	if (access->tid == key->tid) {
		access->address = key->address;
		access->object = key->object;
		access->flags = key->flags;
		store_release(&access->is_answered, true);
		__sync_val_compare_and_swap(&queue->answered, index, index + 1);
	}
	key->address = key->flags = 0;
	key->object = (struct object_ref){};
	return 0;
}
