/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which address space a task has, and whether its mappings may have changed. An architecture whose
 * kernel numbers these defines ARCH_NUMBERS_ADDRESS_SPACES; this has a way for all others.
 */
#pragma once

#include "core/prelude.h"
#include "task.h"

#ifdef ARCH_NUMBERS_ADDRESS_SPACES

/* Each fork and each exec makes a new one, and none is used twice. Its top bit is clear. */
SHARED_INLINE uint64_t address_space_of(struct task_struct *task)
{
	return arch_address_space(task->mm);
}

/* The same for a task that is a plain address, not a typed pointer. */
SHARED_INLINE uint64_t read_address_space(struct task_struct *task)
{
	return arch_read_address_space(BPF_CORE_READ(task, mm));
}

/* Differs from `last`, an earlier result, at least if code that has run was unmapped since. */
SHARED_INLINE uint64_t mappings_version(struct mm_struct *mm, uint64_t last)
{
	return arch_mappings_version(mm);
}

#else

/* It is the process's: a child of vfork has its own, although it shares its parent's memory. */
SHARED_INLINE uint64_t program_run_id(uint32_t tgid, uint64_t started_ns, uint64_t execs)
{
	return hash_step(started_ns, execs << 32 | tgid) >> 1;
}

SHARED_INLINE uint64_t address_space_of(struct task_struct *task)
{
	return program_run_id(task->tgid, task->group_leader->start_time, task->self_exec_id);
}

SHARED_INLINE uint64_t read_address_space(struct task_struct *task)
{
	return program_run_id(BPF_CORE_READ(task, tgid),
			      BPF_CORE_READ(task, group_leader, start_time),
			      BPF_CORE_READ(task, self_exec_id));
}

/*
 * From 6.4 the kernel counts how often the mappings were locked for a change. Before that nothing
 * tells: one library can replace another at the same address, in the same kernel objects. So no
 * mapping is trusted for longer than one run of a program.
 */
SHARED_INLINE uint64_t mappings_version(struct mm_struct *mm, uint64_t last)
{
	struct mm_struct___6_4 *plain = (void *)mm;
	struct mm_struct___6_12 *wrapped = (void *)mm;

	if (bpf_core_field_exists(wrapped->mm_lock_seq.sequence))
		return wrapped->mm_lock_seq.sequence;
	if (bpf_core_field_exists(plain->mm_lock_seq))
		return (uint32_t)plain->mm_lock_seq;
	return last + 1;
}

#endif

SHARED_INLINE uint64_t current_address_space(void)
{
	return address_space_of(bpf_get_current_task_btf());
}
