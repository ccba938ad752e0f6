/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sends messages to user space. */
#pragma once

#include "core/config.h"
#include "core/filter.h"
#include "messages.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} messages SEC(".maps");

/* False if the ring is full, or, in an NMI, busy. */
#define send_message(message, size) (bpf_ringbuf_output(&messages, message, size, 0) == 0)

SHARED_INLINE bool send_id_message(enum message_kind kind, uint64_t id)
{
	struct id_message message = { .kind = kind, .id = id };

	return send_message(&message, sizeof(message));
}

SHARED_INLINE uint64_t ring_room(void)
{
	return bpf_ringbuf_query(&messages, BPF_RB_RING_SIZE) -
	       bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA);
}

/* What user space was told of. It empties the set now and then, so a message may come again. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, uint32_t);
} announced SEC(".maps");

/* True once for each id. If the message then fails, announcement_failed allows another try. */
SHARED_INLINE bool announcement_due(enum message_kind kind, uint64_t id)
{
	uint64_t key = hash_step(kind, id);
	uint32_t nothing = 0;

	return !bpf_map_lookup_elem(&announced, &key) &&
	       bpf_map_update_elem(&announced, &key, &nothing, BPF_NOEXIST) == 0;
}

SHARED_INLINE void announcement_failed(enum message_kind kind, uint64_t id)
{
	uint64_t key = hash_step(kind, id);

	bpf_map_delete_elem(&announced, &key);
}

SHARED_INLINE void read_process_hint(struct task_struct *task, struct process_hint *hint)
{
	struct task_ids ids;

	read_task_ids(task, &ids);
	hint->tid = ids.tid;
	hint->pid = ids.pid;
	hint->parent_pid = task_visible_pid(BPF_CORE_READ(task, real_parent));
	hint->padding = 0;
}
