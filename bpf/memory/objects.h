/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the data object that a sample's address lies in, at the moment of the sample. */
#pragma once

#include "core/sample.h"
#include "memory/allocations.h"
#include "thread_locals.h"

/* A mapping of unknown origin is told from the others if it is this large. */
#define NOTABLE_MAPPING_BYTES (1UL << 20)
#define MAX_FORKS_FOLLOWED 3
/* How far below the stack pointer a frame that is being made may be touched. */
#define NEW_FRAME_BYTES 65536

/* An offset is kept where it takes no key of its own, or where it may tell the field. */
SHARED_INLINE void set_offset(struct object_ref *object, const struct range *range, uint64_t place)
{
	object->offset = place - range->start;
	object->has_offset = true;
	if (config.grain == GRAIN_BYTE)
		return;
	if (object_config.fields && range->stride)
		object->offset %= range->stride;
	else if (!object_config.fields || range->end - range->start > MAX_OFFSET_OBJECT_BYTES)
		object_drop_offset(object);
}

SHARED_INLINE void refer_to_variable(struct object_ref *object, uint32_t file, uint64_t place)
{
	struct range range = {};

	*object = (struct object_ref){ place, 0, { file }, OBJECT_VARIABLE, .has_offset = true };
	if (range_find(SPACE_OF_FILE(file), LAYER_MAPPINGS, place, &range)) {
		object->id = range.start;
		set_offset(object, &range, place);
	}
}

/*
 * Makes the object a variable of the mapping's file, unless that file is known to have
 * none at the place.
 */
VERIFIED_ONCE int locate_variable(struct mapping *mapping, struct object_ref *object,
				  uint64_t place)
{
	struct file_status status = {};

	if (!config.objects || !object || !identify_file(CONTEXT_SAMPLE, mapping, &status))
		return false;

	uint32_t file = status.id;
	struct space *space = space_of(SPACE_OF_FILE(file));
	uint8_t otherwise = OBJECT_NONE;

	if (object->kind == OBJECT_FILE)
		object->file = file;
	if (!space) {
		if (status.state == FILE_NOT_FOUND)
			return false;
		request_once(REQUEST_DESCRIBE_FILE, file, SPACE_OF_FILE(file));
		otherwise = object->kind;
	} else if (PLACE_IS_THREAD_LOCAL(place)) {
		uint64_t offset = place - space->thread_local_start;

		if (offset >= space->thread_local_bytes) {
			/* The libraries' lie beyond the program's, on one side or the other. */
			if (offset + LIBRARY_THREAD_LOCAL_BYTES <
			    space->thread_local_bytes + 2UL * LIBRARY_THREAD_LOCAL_BYTES)
				*object = (struct object_ref){ .kind = OBJECT_THREAD_LOCAL };
			return false;
		}
	} else if (place >= space->segments_end) {
		return false;
	}
	refer_to_variable(object, file, place);
	object->otherwise = otherwise;
	return true;
}

/* Where the thread's block of a library's variables starts, or 0. `base` is the file's offset 0. */
SHARED_INLINE uint64_t library_block(const struct library_thread_locals *library, uint64_t base)
{
	uint64_t thread_pointer = arch_thread_pointer(bpf_get_current_task_btf()), slot, word;

	if (library->slot == GOT_SLOT_NONE || thread_pointer % THREAD_BLOCK_ALIGNMENT ||
	    bpf_probe_read_user(&slot, 8, (void *)(base + library->slot_place)) != 0)
		return 0;
#ifdef MODULE_ZERO_PRECEDES_OFFSET
	if (library->slot == GOT_SLOT_MODULE && !slot &&
	    bpf_probe_read_user(&word, 8, (void *)(base + library->slot_place + 8)) == 0 && word)
		return thread_pointer + word - library->variable;
#endif
	if (!slot)
		return 0;
	if (library->slot == GOT_SLOT_OFFSET)
		return thread_pointer + slot - library->variable;
	if (bpf_probe_read_user(&word, 8, (void *)(thread_pointer + BLOCK_TABLE_OFFSET)) != 0 ||
	    bpf_probe_read_user(&word, 8, (void *)(word + slot * BLOCK_TABLE_ENTRY_BYTES)) != 0)
		return 0;
	return word;
}

/* Refines the object if it is a thread-local variable of the library whose code was sampled. */
VERIFIED_ONCE int locate_library_thread_local(struct code *sampled, struct sample *sample)
{
	if (!config.objects || !sampled || !sample || !config.may_read_user ||
	    !code_holds(sampled, sample->ip) || !FRAME_IS_FILE(sample->key.leaf))
		return 0;

	const struct code_mapping *code = &sampled->mapping;
	uint32_t file = code->file_id;
	struct space *space = space_of(SPACE_OF_FILE(file));

	if (!space)
		return request_once(REQUEST_DESCRIBE_FILE, file, SPACE_OF_FILE(file));

	uint64_t block = library_block(&space->library, code->start - code->file_offset);
	uint64_t offset = sample->key.address - block;

	if (block && offset < space->library.block_bytes)
		refer_to_variable(&sample->key.object, file, space->thread_local_start + offset);
	return 0;
}

SHARED_INLINE uint64_t place_in_mapping(const struct mapping *mapping, uint64_t address)
{
	return mapping->file_offset + address - mapping->start;
}

SHARED_INLINE int locate_in_file(struct mapping *mapping, struct object_ref *object,
				 uint64_t address)
{
	struct file_status status = {};
	uint64_t place = place_in_mapping(mapping, address);

	object->kind = mapping->flags & VM_SHARED ? OBJECT_SHARED : OBJECT_FILE;
	if (object->kind == OBJECT_FILE && locate_variable(mapping, object, place))
		return 0;
	if (object->kind == OBJECT_SHARED && identify_file(CONTEXT_SAMPLE, mapping, &status))
		object->file = status.id;
	if (config.grain == GRAIN_BYTE) {
		object->offset = place;
		object->has_offset = true;
	}
	return 0;
}

/* Looks in the process, then in what its ancestors had when they forked it and still have. */
VERIFIED_ONCE int find_allocated(uint32_t layer, uint64_t address, struct range *range)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	uint64_t start_stack = BPF_CORE_READ(task, mm, start_stack);

	if (!range)
		return false;
	if (range_find(current_address_space(), layer, address, range))
		return true;
	for (int i = 0; i < MAX_FORKS_FOLLOWED && is_forked_copy(task); i++) {
		uint64_t forked_ns = BPF_CORE_READ(task, group_leader, start_time);

		task = BPF_CORE_READ(task, real_parent);
		/* An orphan's parent is no relative. */
		if (BPF_CORE_READ(task, mm, start_stack) != start_stack)
			break;
		if (range_find(read_address_space(task), layer, address, range))
			return range->made_ns < forked_ns;
	}
	return false;
}

/* Whether the address is in the thread's stack, where that is older than the run. */
SHARED_INLINE bool in_old_stack(const struct mapping *mapping, uint64_t address, uint64_t sp,
				uint64_t thread_pointer)
{
	uint64_t top = thread_pointer - THREAD_POINTER_BIAS;

	return mapping->start <= sp && sp - NEW_FRAME_BYTES <= address && address < top &&
	       top < mapping->end && thread_pointer % THREAD_BLOCK_ALIGNMENT == 0;
}

/* For anonymous memory that no range explains. It overwrites the mapping. */
VERIFIED_ONCE int locate_untracked(struct mapping *mapping, struct object_ref *object,
				   uint64_t address, uint64_t sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;

	if (!config.objects || !mapping || !object)
		return 0;

	uint64_t start = mapping->start, end = mapping->end;

	if (start <= mm->start_stack && mm->start_stack < end) {
		object->kind = task->pid == task->tgid ? OBJECT_STACK : OBJECT_MAIN_STACK;
	} else if (mm->start_brk <= address && address < whole_pages(mm->brk)) {
		object->kind = OBJECT_HEAP;
	} else if (in_old_stack(mapping, address, sp, arch_thread_pointer(task))) {
		object->kind = OBJECT_STACK;
	} else {
		object->kind = OBJECT_ANONYMOUS;
		object->id = end - start >= NOTABLE_MAPPING_BYTES ? start : 0;
		/* madvise may have split the program's .bss into several mappings. */
		if (mm->end_data <= address && address < mm->start_brk)
			start = mm->end_data;
		if (follows_file(CONTEXT_SAMPLE, start, mapping))
			locate_variable(mapping, object, place_in_mapping(mapping, address));
	}
	return 0;
}

/* Of a piece of memory, the edge that lies beyond the thread pointer, as seen from the variables.
 */
SHARED_INLINE uint64_t far_edge(uint64_t start, uint64_t end)
{
	return THREAD_LOCALS_LIE_ABOVE ? start : end;
}

/*
 * Refines the object if the address is near the thread pointer, in the same piece of memory. That
 * piece has this far_edge, or 0 if it can hold no thread-locals.
 */
VERIFIED_ONCE int locate_thread_local(struct object_ref *object, uint64_t address, uint64_t edge)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint64_t thread_pointer = arch_thread_pointer(task);
	uint64_t border = thread_pointer - THREAD_POINTER_BIAS;
	int64_t in_block = THREAD_LOCALS_LIE_ABOVE ? border - 1 - address : address - border;
	struct mapping program = {};

	if (!config.objects || !object || !edge || !thread_pointer ||
	    object->kind == OBJECT_VARIABLE ||
	    (THREAD_LOCALS_LIE_ABOVE ? border <= edge : border >= edge))
		return 0;
	if (in_block >= 0) {
		if (in_block < THREAD_BLOCK_BYTES && thread_pointer % THREAD_BLOCK_ALIGNMENT == 0)
			*object = (struct object_ref){ .kind = OBJECT_THREAD_LOCAL };
	} else if (find_mapping(CONTEXT_SAMPLE, task->mm->start_code, &program) && program.file) {
		locate_variable(&program, object,
				PLACE_OF_THREAD_POINTER - (thread_pointer - address));
	}
	return 0;
}

SHARED_INLINE void refer_to_range(struct object_ref *object, const struct range *range,
				  uint64_t address, uint64_t sp)
{
	object->kind = range->kind;
	object->id = range->site;
	if (range->site)
		set_offset(object, range, address);
	if (object->has_offset && range->end - range->start > MAX_OFFSET_OBJECT_BYTES)
		object->pages = whole_pages(range->end - range->start) / LEAST_PAGE_BYTES;
	if (range->kind == OBJECT_STACK && (sp < range->start || sp >= range->end))
		object->kind = OBJECT_OTHER_STACK;
}

/*
 * Returns the far_edge of the block or mapping that the run has seen made at the address, or 0. In
 * the layer of mappings, only one that agrees with has_file counts.
 */
VERIFIED_ONCE uint64_t locate_in_ranges(struct object_ref *object, uint32_t layer, uint64_t address,
					uint64_t sp, uint32_t has_file)
{
	struct range range = {};

	if (!config.objects || !object || !find_allocated(layer, address, &range) ||
	    (layer == LAYER_MAPPINGS && range.has_file != has_file))
		return 0;
	refer_to_range(object, &range, address, sp);
	return far_edge(range.start, range.end);
}

/* Returns the far_edge of the anonymous memory at the address, if it may hold thread-locals. */
VERIFIED_ONCE uint64_t locate_in_process(struct object_ref *object, uint64_t address, uint64_t sp)
{
	struct mapping mapping = {};

	if (!config.objects || !object ||
	    (object_config.heap && locate_in_ranges(object, LAYER_BLOCKS, address, sp, false)))
		return 0;
	if (!find_mapping(CONTEXT_SAMPLE, address, &mapping)) {
		/* A fault may come before the stack has grown. */
		if (address - (sp - NEW_FRAME_BYTES) < 2 * NEW_FRAME_BYTES)
			object->kind = OBJECT_STACK;
		return 0;
	}

	uint64_t edge = locate_in_ranges(object, LAYER_MAPPINGS, address, sp, mapping.file != 0);

	if (edge)
		return edge;
	if (mapping.file)
		return locate_in_file(&mapping, object, address);
	edge = far_edge(mapping.start, mapping.end);
	locate_untracked(&mapping, object, address, sp);
	return edge;
}

/* Fills sample->key.object from sample->key.address, which is exact and may be 0. */
SHARED_INLINE void locate_object(struct unwinder *unwinder, struct sample *sample)
{
	struct object_ref *object = &sample->key.object;
	uint64_t address = sample->key.address;

	if ((int64_t)address < 0) {
		object->kind = OBJECT_KERNEL;
		object->id = address >= ARCH_KERNEL_IMAGE_START ? address : 0;
#ifdef ARCH_KERNEL_IMAGE_END
		object->id = address < ARCH_KERNEL_IMAGE_END ? object->id : 0;
#endif
	}
	if (sample->user_mode == USER_NONE)
		return;
	if (object_config.heap)
		request_once(REQUEST_PROBE_PROCESS, sample->key.pid, current_address_space());
	/* From now on, what the thread's siblings map is followed too. */
	if (filter_config.by_tid)
		space_add();
	if ((int64_t)address <= 0)
		return;
	locate_thread_local(object, address,
			    locate_in_process(object, address,
					      unwinder->registers.general[ARCH_STACK_POINTER]));
	/* Until the program is described, its own variables are guessed over the libraries'. */
	if (object->kind != OBJECT_VARIABLE || object->otherwise != OBJECT_NONE)
		locate_library_thread_local(&unwinder->code.current, sample);

	struct allocation *call = allocation_under_way();

	/* What the allocator itself touches, as when it clears the block, is its caller's doing. */
	if (call && object->kind == OBJECT_HEAP && !object->id)
		object->id = call->site;
}
