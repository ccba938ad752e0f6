/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Code that no ELF file backs: a JIT compiler's, or a file's that was moved to huge pages. */
#pragma once

#include "core/file_ids.h"

SHARED_INLINE void describe_jit_process(struct task_struct *task, struct jit_message *message)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));

	message->kind = MESSAGE_JIT;
	message->address_space = address_space_of(task);
	message->age_ns = bpf_ktime_get_ns() - task->group_leader->start_time;
	message->innermost_pid = BPF_CORE_READ(innermost, nr);
	message->owner = BPF_CORE_READ(task, cred, fsuid.val);
	read_process_hint(task, &message->process);
}

/* A process that runs anonymous code may have a perf map, which is found while it lives. */
VERIFIED_ONCE int announce_jit(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t id = address_space_of(task);
	struct jit_message message;

	if (!announcement_due(MESSAGE_JIT, id))
		return 0;
	describe_jit_process(task, &message);
	if (!send_message(&message, sizeof(message)))
		announcement_failed(MESSAGE_JIT, id);
	return 0;
}

/*
 * Turns an anonymous mapping into the file mapping that it may have replaced a part of: the
 * program's, if it lies where the kernel loaded the program's code, or else the one just below.
 */
SHARED_INLINE bool find_original(uint32_t context, uint64_t address, struct mapping *mapping)
{
	struct mm_struct *mm = bpf_get_current_task_btf()->mm;

	if (mm->start_code <= address && address < mm->end_code) {
		*mapping = (struct mapping){ .start = mm->start_code,
					     .file = (uint64_t)BPF_CORE_READ(mm, exe_file) };
		return true;
	}
	return find_mapping(context, mapping->start - 1, mapping) && mapping->file &&
	       !(mapping->flags & VM_SHARED) && (mapping->flags & VM_EXEC || !mapping->file_offset);
}

/* Where the file's code starts in memory, given what find_original found. */
SHARED_INLINE uint64_t code_start_by(const struct mapping *original,
				     const struct code_segment *code)
{
	if (!original->end)
		return original->start;
	if (original->flags & VM_EXEC)
		return original->start - original->file_offset + code->offset;
	return original->start + code->distance;
}

/* Has user space compare some bytes at the address with the file's. */
VERIFIED_ONCE int ask_about_copy(uint32_t id, uint32_t offset, uint64_t address)
{
	struct code_copy_message *message;
	uint32_t before = address % sizeof(message->bytes);

	if (!config.may_read_user ||
	    !(message = bpf_ringbuf_reserve(&messages, sizeof(*message), 0)))
		return 0;
	message->kind = MESSAGE_CODE_COPY;
	message->id = id;
	message->offset = offset - before;
	if (bpf_probe_read_user(message->bytes, sizeof(message->bytes), (void *)address - before))
		bpf_ringbuf_discard(message, 0);
	else
		bpf_ringbuf_submit(message, 0);
	return 0;
}

enum copy_result {
	NOT_A_COPY,
	PERHAPS_A_COPY, /* user space has been asked */
	IS_A_COPY,
};

/*
 * If the anonymous code is a copy of a file's, makes `code` and `file` describe that. It overwrites
 * the mapping.
 */
SHARED_INLINE enum copy_result match_copied_code(uint32_t context, uint64_t address,
						 struct mapping *mapping, struct code_mapping *code,
						 struct file_status *file)
{
	if (!find_original(context, address, mapping) || !identify_file(context, mapping, file))
		return NOT_A_COPY;

	struct file_entry *entry = last_identified_file(context);

	if (!entry || file->state == FILE_UNANNOUNCED)
		return PERHAPS_A_COPY;

	uint64_t start = code_start_by(mapping, &entry->code);

	if (address - start >= entry->code.bytes || entry->code.copies == COPY_DIFFERS)
		return NOT_A_COPY;
	if (entry->code.copies == COPY_UNCHECKED) {
		ask_about_copy(file->id, address - start + entry->code.offset, address);
		return PERHAPS_A_COPY;
	}
	if (code->start < start)
		code->start = start;
	if (code->end > start + entry->code.bytes)
		code->end = start + entry->code.bytes;
	code->file_offset = code->start - start + entry->code.offset;
	return IS_A_COPY;
}
