/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* From a user code address to its file, through a cache of the last few processes' mappings. */
#pragma once

#include "core/anonymous_code.h"
#include "stepper/locate.h"

#define CACHED_PROCESSES 16
#define CACHED_MAPPINGS 8

struct code {
	struct code_mapping mapping;
	struct file_status file;
};

/* Valid while the first three members are the process's. */
struct process_code {
	uint64_t address_space;
	uint64_t mappings_version;
	uint32_t files_version;
	uint32_t count; /* of those ever added; the oldest is overwritten */
	struct code recent[CACHED_MAPPINGS];
};

struct code_cache {
	struct code current;  /* the last that find_code found */
	struct mapping found; /* here, as the deepest calls have no room for it on the stack */
	uint32_t context;
	uint32_t process;
	struct process_code processes[CACHED_PROCESSES];
};

SHARED_INLINE struct process_code *current_process_code(struct code_cache *cache)
{
	return &cache->processes[cache->process % CACHED_PROCESSES];
}

/* Turns the cache to the current process. Call it first in each run of a program. */
SHARED_INLINE void code_cache_enter(struct code_cache *cache, uint32_t context,
				    struct task_struct *task)
{
	uint64_t address_space = address_space_of(task);
	uint32_t files_version = control.files_version, last = cache->process;

	cache->context = context;
	cache->process = address_space % CACHED_PROCESSES;

	struct process_code *process = current_process_code(cache);
	uint64_t version = mappings_version(task->mm, process->mappings_version);

	if (process->address_space != address_space || process->mappings_version != version ||
	    process->files_version != files_version) {
		process->address_space = address_space;
		process->mappings_version = version;
		process->files_version = files_version;
		process->count = 0;
	} else if (cache->process == last) {
		return;
	}
	cache->current.mapping.end = 0;
}

SHARED_INLINE bool code_holds(const struct code *code, uint64_t address)
{
	return code->mapping.start <= address && address < code->mapping.end;
}

/* Fills in the code of an executable mapping. False if the answer is not one to keep. */
SHARED_INLINE bool describe_code(uint32_t context, uint64_t address, struct mapping *mapping,
				 struct code *code)
{
	struct file_status *file = &code->file;

	code->mapping = (struct code_mapping){ mapping->start, mapping->end, mapping->file_offset };
	if (mapping->file && !(mapping->flags & VM_HUGETLB)) {
		if (!identify_file(context, mapping, file))
			*file = (struct file_status){ .state = FILE_NO_MEMORY };
		if (file->state != FILE_NOT_ELF)
			return file->id && file->state != FILE_UNANNOUNCED;
	} else if (mapping->start == arch_vdso_start(bpf_get_current_task_btf()->mm)) {
		*file = mapping->start >> 32 ? control.vdso[0] : control.vdso[1];
		code->mapping.file_offset = 0;
		return true;
	}

	enum copy_result copy = match_copied_code(context, address, mapping, &code->mapping, file);

	if (copy == IS_A_COPY)
		return true;
	*file = (struct file_status){ .state = FILE_NOT_ELF };
	announce_jit();
	return copy == NOT_A_COPY;
}

VERIFIED_ONCE int find_other_code(struct code_cache *cache, uint64_t address)
{
	if (!cache)
		return false;

	struct process_code *process = current_process_code(cache);

	for (uint32_t i = 0; i < CACHED_MAPPINGS && i < process->count; i++) {
		if (code_holds(&process->recent[i], address)) {
			cache->current = process->recent[i];
			return true;
		}
	}
	if (!find_mapping(cache->context, address, &cache->found) ||
	    !(cache->found.flags & VM_EXEC))
		return false;
	if (!describe_code(cache->context, address, &cache->found, &cache->current))
		process->address_space = 0; /* so that the next sample asks again */
	cache->current.mapping.file_id = cache->current.file.id;
	process->recent[process->count++ % CACHED_MAPPINGS] = cache->current;
	return true;
}

/* Sets cache->current. False if the address is not in executable memory. */
SHARED_INLINE bool find_code(struct code_cache *cache, uint64_t address)
{
	return code_holds(&cache->current, address) || find_other_code(cache, address);
}

/* 0 if the address is not in executable memory. */
SHARED_INLINE uint64_t find_frame(struct code_cache *cache, uint64_t address)
{
	if (!find_code(cache, address))
		return 0;
	return locate_frame(&cache->current.mapping, cache->current.file.state, address);
}
