/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sampler's settings, its scratch space, and its channel to user space. */
#pragma once

#include "core/filter.h"
#include "messages.h"
#include "sampler.h"
#include "stepper/walk.h"

const volatile struct sampler_config config;
struct sampler_control control;
struct sampler_fill fill;

/* A memory mapping of the current process. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t flags; /* VM_READ and the like */
	uint64_t file_offset;
	uint64_t file; /* the address of its struct file, or 0 */
};

struct known_code {
	struct code_mapping mapping;
	uint32_t state; /* enum file_state */
	struct table_place table;
};

#define KNOWN_CODE_SLOTS 8
#define NODE_BYTES 256
#define STACK_WINDOW_BYTES 2048UL
#define STORED_LINK_SLOTS 256

/* What is too big for a program's stack. */
struct scratch {
	uint32_t in_use;

	/* mappings.h */
	uint64_t node[NODE_BYTES / 8];
	uint64_t node_last; /* the highest address that the node covers */
	uint64_t structure[NODE_BYTES / 8];
	struct mapping mapping;

	/* files.h */
	struct file_entry file;
	uint64_t path_dentry, path_mount;

	/* code.h: kept from one sample to the next while these three stay the same */
	uint64_t address_space, tlb_generation;
	uint32_t files_version;
	uint32_t next_slot;
	struct known_code code;
	struct known_code known[KNOWN_CODE_SLOTS];

	/* user_stack.h */
	struct user_registers registers;
	uint64_t window_start, window_bytes;
	uint64_t window[STACK_WINDOW_BYTES / 8];
	uint64_t word, frame, row;
	bool has_walk; /* of this interrupt's user stack */
	struct walk walk;

	/* paths.h */
	uint64_t stored_links[STORED_LINK_SLOTS]; /* each a key, plus `drains` at the time */
	struct path_link link;

	/* probe.h */
	uint32_t next_probe;
	uint32_t log_emptyings; /* when its block was taken */

	/* stack_copy.h */
	uint64_t leaf_last;
	uint32_t leaf_slot, leaf_slots;
	struct stack_copy_message copy;
	struct code_mapping copy_mappings[COPY_MAX_MAPPINGS];

	union {
		struct file_message file;
		struct site_message site;
	} message;
};

/* A sample can interrupt a probe, so each has its own. Samples never interrupt each other. */
enum scratch_user {
	SCRATCH_SAMPLE,
	SCRATCH_PROBE,
	SCRATCH_USERS,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_USERS);
	__type(key, uint32_t);
	__type(value, struct scratch);
} scratch_space SEC(".maps");

SHARED_INLINE struct scratch *scratch_of(uint32_t user)
{
	return bpf_map_lookup_elem(&scratch_space, &user);
}

/* For programs that run in a task, which may be preempted. NULL if another task has it. */
SHARED_INLINE struct scratch *scratch_claim(void)
{
	struct scratch *scratch = scratch_of(SCRATCH_PROBE);

	return scratch && !__sync_lock_test_and_set(&scratch->in_use, 1) ? scratch : NULL;
}

SHARED_INLINE void scratch_release(struct scratch *scratch)
{
	__sync_lock_test_and_set(&scratch->in_use, 0);
}

/* What a bpf_loop callback gets, since that must be on the stack. */
struct loop {
	struct scratch *scratch;
};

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

SHARED_INLINE void read_process_hint(struct process_hint *hint)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_ids ids;

	read_task_ids(task, &ids);
	*hint = (struct process_hint){
		.tid = ids.tid,
		.pid = ids.pid,
		.parent_pid = task_visible_pid(BPF_CORE_READ(task, real_parent)),
	};
}
