/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Tells whether the current task is in the target. user/target/scope.c sets it up. */
#pragma once

#include "core/prelude.h"

#include "filter_config.h"

#define MAX_NAMESPACE_DEPTH 32
#define MAX_CGROUP_DEPTH 32

const volatile struct filter_config filter_config;

struct id_set {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} filter_pids SEC(".maps"), filter_tids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, FILTER_MAX_CGROUPS);
	__type(key, uint32_t);
	__type(value, uint32_t);
} filter_cgroups SEC(".maps");

/* An enum follow_state. It goes away with its task, so a reused PID is never followed. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, uint32_t);
} filter_followed SEC(".maps");

/* As our PID namespace numbers them. */
struct task_ids {
	uint32_t pid;
	uint32_t tid;
};

SHARED_INLINE struct upid *pid_at_level(struct pid *pid, uint32_t level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       (uint64_t)level * bpf_core_type_size(struct upid);
}

/* The number of a struct pid in our namespace, which is not the initial one; 0 if it has none. */
VERIFIED_ONCE int number_in_namespace(uint64_t pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	uint32_t depth = BPF_CORE_READ(pid, level);

	for (uint32_t level = 1; level <= MAX_NAMESPACE_DEPTH && level <= depth; level++) {
		struct upid *upid = pid_at_level(pid, level);

		if (BPF_CORE_READ(upid, ns, ns.inum) == filter_config.pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

/* `task` may be a plain address. */
SHARED_INLINE uint32_t task_visible_pid(struct task_struct *task)
{
	if (!filter_config.pid_namespace)
		return BPF_CORE_READ(task, tgid);
	return number_in_namespace((uint64_t)BPF_CORE_READ(task, group_leader, thread_pid));
}

SHARED_INLINE void read_task_ids(struct task_struct *task, struct task_ids *ids)
{
	if (filter_config.pid_namespace) {
		ids->pid = task_visible_pid(task);
		ids->tid = number_in_namespace((uint64_t)BPF_CORE_READ(task, thread_pid));
	} else {
		ids->pid = task->tgid;
		ids->tid = task->pid;
	}
}

SHARED_INLINE bool in_target_cgroup(void)
{
	for (uint32_t i = 0; i < FILTER_MAX_CGROUPS && i < filter_config.cgroup_count; i++)
		if (bpf_current_task_under_cgroup(&filter_cgroups, i) == 1)
			return true;
	return false;
}

/* The same for any cgroup, by its address. */
VERIFIED_ONCE int cgroup_is_in_target(uint64_t address)
{
	struct cgroup *cgroup = (struct cgroup *)address;

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
		uint64_t id = BPF_CORE_READ(cgroup, kn, id);

		for (uint32_t i = 0; i < FILTER_MAX_CGROUPS && i < filter_config.cgroup_count; i++)
			if (filter_config.cgroup_ids[i] == id)
				return true;
		/* A cgroup's `self` is its first member. */
		cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	}
	return false;
}

SHARED_INLINE bool task_is_in_target_cgroup(struct task_struct *task)
{
	return cgroup_is_in_target((uint64_t)BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

SHARED_INLINE bool filter_accepts_cpu(void)
{
	if (!filter_config.by_cpu)
		return true;

	uint32_t cpu = bpf_get_smp_processor_id();

	return filter_config.cpus[cpu / 64 % FILTER_CPU_WORDS] >> cpu % 64 & 1;
}

/* User space can mark only the main thread of a process that is already running. */
SHARED_INLINE bool process_is_followed(struct task_struct *task)
{
	struct task_struct *leader = task ? task->group_leader : NULL;

	return leader && bpf_task_storage_get(&filter_followed, leader, NULL, 0);
}

SHARED_INLINE void follow(struct task_struct *task)
{
	uint32_t followed = FOLLOW_NOW;

	bpf_task_storage_get(&filter_followed, task, &followed, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Whether the task is in the target, on whichever CPU. If so, it gives its ids. */
SHARED_INLINE bool filter_accepts(struct task_struct *task, bool is_current, struct task_ids *ids)
{
	if (filter_config.by_command) {
		uint32_t *state = bpf_task_storage_get(&filter_followed, task, NULL, 0);

		if (!state || *state != FOLLOW_NOW)
			return false;
	}
	if (filter_config.cgroup_count &&
	    !(is_current ? in_target_cgroup() : task_is_in_target_cgroup(task)))
		return false;

	struct task_ids found;

	read_task_ids(task, &found);
	if (!found.pid && !(filter_config.idle && !task->pid))
		return false;
	if (filter_config.by_pid && !bpf_map_lookup_elem(&filter_pids, &found.pid) &&
	    !(filter_config.with_children && process_is_followed(task)))
		return false;
	if (filter_config.by_tid && !bpf_map_lookup_elem(&filter_tids, &found.tid))
		return false;
	*ids = found;
	return true;
}

VERIFIED_ONCE int filter_accepts_task(struct task_ids *ids)
{
	return ids && filter_accepts(bpf_get_current_task_btf(), true, ids);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(filter_follow_fork, struct task_struct *parent, struct task_struct *child)
{
	if (bpf_task_storage_get(&filter_followed, parent, NULL, 0) ||
	    (filter_config.with_children && process_is_followed(parent)))
		follow(child);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(filter_follow_exec, struct task_struct *task)
{
	uint32_t *state = bpf_task_storage_get(&filter_followed, task, NULL, 0);

	if (state)
		*state = FOLLOW_NOW;
	/* An unmarked thread that calls exec replaces the main thread, which had the mark. */
	else if (filter_config.with_children && process_is_followed(task->real_parent))
		follow(task);
	return 0;
}
