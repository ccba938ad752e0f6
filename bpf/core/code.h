/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* From a user code address to its frame and its unwind row, each through a cache. */
#pragma once

#include "core/file_ids.h"
#include "stepper/locate.h"

struct table_chunk {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint64_t);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, TABLE_CHUNKS);
	__type(key, uint32_t);
	__array(values, struct table_chunk);
} table_chunks SEC(".maps");

/* Shared by all CPUs, and written only on a miss. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct row_cache_entry);
} row_cache SEC(".maps");

struct table_port {
	void *chunk;
	uint32_t first_word;
};

SHARED_INLINE uint64_t table_word(struct table_port *table, uint32_t index)
{
	uint32_t key = table->first_word + index;
	uint64_t *word = bpf_map_lookup_elem(table->chunk, &key);

	return word ? *word : 0;
}

#include "stepper/search.h"

SHARED_INLINE volatile struct row_cache_entry *cached_row_of(uint64_t frame)
{
	uint32_t slot = (frame * 0x9e3779b97f4a7c15UL) >> 40 & config.row_cache_mask;

	return bpf_map_lookup_elem(&row_cache, &slot);
}

VERIFIED_ONCE int search_table(struct scratch *scratch)
{
	if (!scratch)
		return false;

	uint64_t frame = scratch->frame;
	volatile struct row_cache_entry *cached = cached_row_of(frame);
	const struct table_place *place = &scratch->code.table;
	uint32_t chunk = place->chunk;
	struct table_port table = { bpf_map_lookup_elem(&table_chunks, &chunk), place->first_word };

	if (!cached || !table.chunk)
		return false;
	scratch->row =
		search_row(&table, place->first_page, place->page_count, FRAME_FILE_OFFSET(frame));
	cached->row = scratch->row;
	cached->frame_xor_row = frame ^ scratch->row;
	return true;
}

SHARED_INLINE bool find_cached_row(uint64_t frame, uint64_t *row)
{
	volatile struct row_cache_entry *cached = cached_row_of(frame);

	if (!cached)
		return false;
	*row = cached->row;
	return (cached->frame_xor_row ^ *row) == frame;
}

/* Sets scratch->row for scratch->frame, which lies in scratch->code. */
SHARED_INLINE bool find_row(struct scratch *scratch)
{
	return find_cached_row(scratch->frame, &scratch->row) || search_table(scratch);
}

/* Call first in each sample or probe. Unmapping code that has run flushes the TLB. */
SHARED_INLINE void check_known_code(struct scratch *scratch, struct mm_struct *mm)
{
	uint64_t address_space = mm->context.ctx_id;
	uint64_t tlb_generation = mm->context.tlb_gen.counter;
	uint32_t files_version = control.files_version;

	if (scratch->address_space == address_space && scratch->tlb_generation == tlb_generation &&
	    scratch->files_version == files_version)
		return;
	scratch->address_space = address_space;
	scratch->tlb_generation = tlb_generation;
	scratch->files_version = files_version;
	scratch->code.mapping.end = 0;
	for (int i = 0; i < KNOWN_CODE_SLOTS; i++)
		scratch->known[i].mapping.end = 0;
}

/* A process that runs anonymous code may have a perf map, which is found while it lives. */
SHARED_INLINE void announce_jit(struct task_struct *task)
{
	uint64_t id = task->mm->context.ctx_id;

	if (!announcement_due(MESSAGE_JIT, id))
		return;

	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = pid_at_level(pid, BPF_CORE_READ(pid, level));
	struct jit_message message = {
		.kind = MESSAGE_JIT,
		.address_space = id,
		.age_ns = bpf_ktime_get_ns() - task->group_leader->start_time,
		.innermost_pid = BPF_CORE_READ(innermost, nr),
		.owner = BPF_CORE_READ(task, cred, fsuid.val),
	};

	read_process_hint(&message.process);
	if (!send_message(&message, sizeof(message)))
		announcement_failed(MESSAGE_JIT, id);
}

/* Fills scratch->code from scratch->mapping, which is executable. */
VERIFIED_ONCE int describe_code(struct scratch *scratch)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!scratch)
		return 0;

	struct mapping *mapping = &scratch->mapping;

	if (mapping->file) {
		if (!identify_file(scratch))
			scratch->file = (struct file_entry){ .state = FILE_NO_MEMORY };
	} else if (mapping->start == (uint64_t)BPF_CORE_READ(task, mm, context.vdso)) {
		scratch->file = control.vdso;
		mapping->file_offset = 0;
	} else {
		scratch->file = (struct file_entry){ .state = FILE_NOT_ELF };
	}
	if (scratch->file.state == FILE_NOT_ELF)
		announce_jit(task);
	scratch->code = (struct known_code){
		.mapping = { mapping->start, mapping->end, mapping->file_offset, scratch->file.id },
		.state = scratch->file.state,
		.table = scratch->file.table,
	};
	return 0;
}

SHARED_INLINE bool code_holds(const struct known_code *code, uint64_t address)
{
	return code->mapping.start <= address && address < code->mapping.end;
}

VERIFIED_ONCE int find_other_code(struct scratch *scratch, uint64_t address)
{
	if (!scratch)
		return false;
	for (int i = 0; i < KNOWN_CODE_SLOTS; i++) {
		if (code_holds(&scratch->known[i], address)) {
			scratch->code = scratch->known[i];
			return true;
		}
	}
	if (!find_mapping(scratch, address) || !(scratch->mapping.flags & VM_EXEC))
		return false;
	describe_code(scratch);
	if (scratch->code.state == FILE_UNANNOUNCED)
		scratch->address_space = 0; /* so that the next sample tries again */
	scratch->known[scratch->next_slot++ % KNOWN_CODE_SLOTS] = scratch->code;
	return true;
}

/* Sets scratch->code and scratch->frame. False if the address is not in executable memory. */
SHARED_INLINE bool find_frame(struct scratch *scratch, uint64_t address)
{
	if (!code_holds(&scratch->code, address) && !find_other_code(scratch, address))
		return false;
	scratch->frame = locate_frame(&scratch->code.mapping, scratch->code.state, address);
	return true;
}
