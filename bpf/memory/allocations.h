/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Follows what the target maps and, with --heap, what it allocates, and who asked for each. */
#pragma once

#include "memory/ranges.h"
#include "memory/sites.h"

#define PF_FORKNOEXEC 0x40
#define PROT_NONE 0
#define PROT_EXEC 4
#define MAP_SHARED 0x1
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MAP_NORESERVE 0x4000
#define MAP_STACK 0x20000
#define MAP_HUGETLB 0x40000

/* Smaller mappings are not worth a stack. */
#define LEAST_MAPPING_BYTES 65536
/* glibc reserves this for the small blocks of a thread, or twice as much to align it. */
#define ARENA_BYTES (64UL << 20)

/* The outermost call of the allocator that a thread is in. */
struct allocation {
	uint64_t stack_pointer; /* at its entry; 0 if there is none */
	uint64_t size;
	uint64_t site;
	uint64_t result_address; /* 0 if the block is returned */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocation);
} allocations SEC(".maps");

SHARED_INLINE struct allocation *allocation_under_way(void)
{
	struct allocation *call;

	if (!object_config.heap)
		return NULL;
	call = bpf_task_storage_get(&allocations, bpf_get_current_task_btf(), NULL, 0);
	return call && call->stack_pointer ? call : NULL;
}

SHARED_INLINE bool is_forked_copy(struct task_struct *task)
{
	return BPF_CORE_READ(task, group_leader, flags) & PF_FORKNOEXEC;
}

/* Whether the address is where .bss would start: just past a file's private mapping, `below`. */
SHARED_INLINE bool follows_file(uint32_t context, uint64_t address, struct mapping *below)
{
	return find_mapping(context, address - 1, below) && below->file &&
	       !(below->flags & VM_SHARED);
}

VERIFIED_ONCE int starts_bss(uint64_t address)
{
	return follows_file(CONTEXT_TASK, address, &(struct mapping){});
}

SHARED_INLINE uint64_t whole_pages(uint64_t bytes)
{
	return (bytes + config.sizes.page_bytes - 1) & -(uint64_t)config.sizes.page_bytes;
}

/* Sets the mapping's kind and site. False if it is a library's .bss, which is found otherwise. */
SHARED_INLINE bool explain_mapping(struct range *range, uint32_t protection, uint32_t flags)
{
	uint64_t size = range->end - range->start;
	struct allocation *call = allocation_under_way();
	bool is_arena = protection == PROT_NONE && flags & MAP_NORESERVE &&
			(size == ARENA_BYTES || size == 2 * ARENA_BYTES);

	range->has_file = flags & (MAP_SHARED | MAP_HUGETLB);
	range->kind = flags & MAP_SHARED ? OBJECT_SHARED : OBJECT_MAPPING;
	if (flags & MAP_STACK) {
		range->kind = OBJECT_STACK;
	} else if (is_arena || call) {
		/* A block that is mapped for a call of the allocator gets its own range. */
		range->kind = OBJECT_HEAP;
	} else if (task_context_lock()) {
		bool is_bss = flags & MAP_FIXED && starts_bss(range->start);

		if (!is_bss && size >= LEAST_MAPPING_BYTES)
			range->site = record_site();
		task_context_unlock();
		return !is_bss;
	}
	return true;
}

SHARED_INLINE int note_mapping(uint64_t start, uint64_t size, uint32_t protection, uint32_t flags)
{
	struct range range = { start, start + size, .made_ns = bpf_ktime_get_ns() };

	cut_mappings(start, start + size);
	/* In a copy, even a small mapping must hide the one that its parent has there. */
	if (!(flags & MAP_ANONYMOUS) ||
	    (size < LEAST_MAPPING_BYTES && !is_forked_copy(bpf_get_current_task_btf())))
		return 0;
	space_add();
	if (explain_mapping(&range, protection, flags))
		range_add(LAYER_MAPPINGS, &range);
	return 0;
}

#define ARGUMENT(index) arch_system_call_argument(regs, index)

SHARED_INLINE int after_mmap(struct pt_regs *regs, long start)
{
	struct task_ids ids = {};

	if (start < 0 || (!filter_accepts_task(&ids) && !space_of(current_address_space())))
		return 0;
	note_mapping(start, whole_pages(ARGUMENT(1)), ARGUMENT(2), ARGUMENT(3));
	/* A new library may hold an allocator. */
	if (object_config.heap && ids.pid && ARGUMENT(2) & PROT_EXEC &&
	    !(ARGUMENT(3) & MAP_ANONYMOUS))
		send_request(REQUEST_PROBE_PROCESS, ids.pid);
	return 0;
}

VERIFIED_ONCE int is_still_unmapped(uint64_t start, uint64_t size)
{
	struct mapping mapping = {};

	if (!task_context_lock())
		return false;

	bool reused = find_mapping(CONTEXT_TASK, start, &mapping) ||
		      find_mapping(CONTEXT_TASK, start + size - 1, &mapping);

	task_context_unlock();
	return !reused;
}

/* Another thread may have mapped the addresses again by now, and put its own range there. */
SHARED_INLINE void forget_unmapped(uint64_t start, uint64_t size)
{
	if (is_still_unmapped(start, size))
		cut_mappings(start, start + size);
}

SHARED_INLINE int after_munmap(struct pt_regs *regs, long result)
{
	if (result == 0 && space_of(current_address_space()))
		forget_unmapped(ARGUMENT(0), whole_pages(ARGUMENT(1)));
	return 0;
}

/* A mapping that grows or moves keeps its name. */
SHARED_INLINE int after_mremap(struct pt_regs *regs, long start)
{
	uint64_t space_id = current_address_space(), end = start + whole_pages(ARGUMENT(2));
	struct range range = {};

	if (start < 0 || !space_of(space_id))
		return 0;

	bool known = range_find(space_id, LAYER_MAPPINGS, ARGUMENT(0), &range);

	forget_unmapped(ARGUMENT(0), whole_pages(ARGUMENT(1)));
	cut_mappings(start, end);
	if (known) {
		range.start = start;
		range.end = end;
		range.made_ns = bpf_ktime_get_ns();
		range_add(LAYER_MAPPINGS, &range);
	}
	return 0;
}

SEC("?fexit/" ARCH_SYSTEM_CALL("mmap"))
int BPF_PROG(on_mmap, struct pt_regs *regs, long result)
{
	return after_mmap(regs, result);
}

SEC("?fexit/" ARCH_SYSTEM_CALL("munmap"))
int BPF_PROG(on_munmap, struct pt_regs *regs, long result)
{
	return after_munmap(regs, result);
}

SEC("?fexit/" ARCH_SYSTEM_CALL("mremap"))
int BPF_PROG(on_mremap, struct pt_regs *regs, long result)
{
	return after_mremap(regs, result);
}

/* In place of those three, where the kernel has no fexit. It runs after every system call. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(on_system_call, struct pt_regs *regs, long result)
{
	uint64_t call = arch_system_call_number(regs);

	if (!arch_is_64_bit(regs))
		return 0;
	if (call == ARCH_CALL_MMAP)
		return after_mmap(regs, result);
	if (call == ARCH_CALL_MUNMAP)
		return after_munmap(regs, result);
	return call == ARCH_CALL_MREMAP ? after_mremap(regs, result) : 0;
}

VERIFIED_ONCE int forget_block(uint64_t address)
{
	struct range block = {};

	if (address && range_find(current_address_space(), LAYER_BLOCKS, address, &block) &&
	    block.start == address)
		range_remove(LAYER_BLOCKS, &block);
	return 0;
}

SEC("?uprobe")
int on_allocator_call(struct pt_regs *regs)
{
	uint64_t shape = bpf_get_attach_cookie(regs);
	uint64_t first = PT_REGS_PARM1(regs), second = PT_REGS_PARM2(regs);
	uint64_t third = PT_REGS_PARM3(regs), stack_pointer = PT_REGS_SP(regs);

	if (shape == CALL_FREE || shape == CALL_REALLOC)
		forget_block(arch_untagged(first));
	if (shape == CALL_FREE)
		return 0;

	struct allocation *call = bpf_task_storage_get(&allocations, bpf_get_current_task_btf(),
						       NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* One of the allocator's functions may call another, or jump to it. */
	if (!call || stack_pointer <= call->stack_pointer)
		return 0;
	*call = (struct allocation){ .size = second };
	if (shape == CALL_MALLOC)
		call->size = first;
	else if (shape == CALL_CALLOC)
		call->size = first * second;
	else if (shape == CALL_POSIX_MEMALIGN)
		*call = (struct allocation){ .size = third, .result_address = first };
	if (task_context_lock()) {
		call->site = record_site();
		task_context_unlock();
	}
	call->stack_pointer = stack_pointer;
	return 0;
}

SEC("?uretprobe")
int on_allocator_return(struct pt_regs *regs)
{
	struct allocation *call = allocation_under_way();
	uint64_t start = PT_REGS_RC(regs);

	/* The outermost call returns with a higher stack pointer; if calls push nothing, the same.
	 */
	if (!call || PT_REGS_SP(regs) + ARCH_HAS_LINK_REGISTER <= call->stack_pointer)
		return 0;
	if (call->result_address &&
	    ((uint32_t)start != 0 || !config.may_read_user ||
	     bpf_probe_read_user(&start, sizeof(start), (void *)call->result_address) != 0))
		start = 0;
	start = arch_untagged(start);
	if (start) {
		struct range block = { start, start + (call->size ? call->size : 1), call->site,
				       bpf_ktime_get_ns(), .kind = OBJECT_HEAP };

		space_add();
		range_add(LAYER_BLOCKS, &block);
	}
	call->stack_pointer = 0;
	return 0;
}
