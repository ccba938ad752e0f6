/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives a sample its leaf, and its kernel and user call paths. */
#pragma once

#include "core/count.h"
#include "core/runtime_frames.h"
#include "core/stack_copy.h"

/* A chain that perf took has these between its kernel and user parts. */
#define IS_CHAIN_MARKER(entry) ((entry) >= (uint64_t)-4095)
#define CHAIN_MARKERS 4

#ifdef ARCH_CHAINS_HAVE_LINK_REGISTER
#include "kernel_chain.h"
#endif

SHARED_INLINE void take_leaf(struct unwinder *unwinder, struct sample *sample)
{
	if (sample->in_kernel && config.kernel_stacks) {
		sample->key.leaf = sample->ip;
	} else if (config.user_stacks && sample->user_mode != USER_NONE) {
		bool is_exact = !sample->in_kernel && event_config_of(sample)->patched_ip;
		uint64_t address = is_exact ? sample->ip : unwinder->registers.pc;
		uint64_t frame = find_frame(&unwinder->code, address);

		sample->key.leaf = frame ? frame : FRAME_OF_UNMAPPED(address);
	} else if (config.user_stacks && !sample->in_kernel) {
		sample->key.leaf = FRAME_OF_UNMAPPED(sample->ip);
	}
}

/* Turns one of perf's addresses into a frame, in place. It stops at a user one that is no code. */
static long convert_entry(uint32_t index, struct unwinder **unwinder)
{
	struct walk *walk = &(*unwinder)->walk;
	uint64_t entry = walk->frames[index % STACK_MAX_FRAMES];

	if (IS_CHAIN_MARKER(entry))
		return 0;
#ifdef ARCH_CHAINS_HAVE_LINK_REGISTER
	if (!entry)
		return 0;
	/* What follows a marker was interrupted, and is no return address. */
	entry += walk->depth && IS_CHAIN_MARKER(walk->frames[(index - 1) % STACK_MAX_FRAMES]);
#endif
	entry -= walk->depth > 0;
	if (!FRAME_IS_KERNEL(entry))
		entry = find_frame(&(*unwinder)->code, entry);
	if (!entry)
		return 1;
	walk->frames[walk->depth++ % STACK_MAX_FRAMES] = entry;
	return 0;
}

SHARED_INLINE uint32_t chain_buffer_bytes(void)
{
	return (config.kernel_depth_limit + CHAIN_MARKERS) % STACK_MAX_FRAMES * 8;
}

/* Turns the chain that a helper has put into unwinder->walk into frames. */
SHARED_INLINE void convert_chain(struct unwinder *unwinder, long bytes)
{
	unwinder->has_walked = false;
	unwinder->walk.depth = 0;
	if (bytes > 0)
		bpf_loop(bytes / 8, convert_entry, &(struct unwinder *){ unwinder }, 0);
}

/* Fills unwinder->walk with a chain that the kernel takes. */
SHARED_INLINE void take_chain(void *program_context, struct unwinder *unwinder, uint64_t flags)
{
	convert_chain(unwinder, bpf_get_stack(program_context, unwinder->walk.frames,
					      chain_buffer_bytes(), flags));
}

SHARED_INLINE void take_kernel_chain(void *program_context, struct unwinder *unwinder,
				     const struct sample *sample)
{
	struct walk *walk = &unwinder->walk;
	long bytes = bpf_get_stack(program_context, walk->frames, chain_buffer_bytes(), 0);

#ifdef ARCH_CHAINS_HAVE_LINK_REGISTER
	struct bpf_perf_event_data_kern *kernel = program_context;

	if (sample->context == CONTEXT_SAMPLE)
		arch_mend_chain(walk, IS_CHAIN_MARKER(walk->frames[0]),
				(uint64_t)BPF_CORE_READ(kernel, regs));
#endif
	convert_chain(unwinder, bytes);
}

/* Ends the walk at its leaf if the architecture's stepper does not know the process's code. */
SHARED_INLINE bool cut_32_bit_stack(struct unwinder *unwinder)
{
#ifndef ARCH_WALKS_32_BIT
	if (unwinder->registers.is_32_bit) {
		unwinder->walk.frames[0] = find_frame(&unwinder->code, unwinder->registers.pc);
		unwinder->walk.depth = unwinder->walk.frames[0] != 0;
		unwinder->walk.end = STACK_32_BIT_CODE;
		return true;
	}
#endif
	return false;
}

/* Fills unwinder->walk with the user stack, after unwinder_enter. */
SHARED_INLINE void take_user_stack(void *program_context, void *walker, struct unwinder *unwinder)
{
	if (cut_32_bit_stack(unwinder))
		return;
	if (config.may_read_user) {
		unwind_with_runtimes(program_context, walker, unwinder);
	} else {
		take_chain(program_context, unwinder, BPF_F_USER_STACK);
		unwinder->walk.end = STACK_FRAME_POINTERS_ONLY;
	}
}

/* Stores the kernel's chain, which is in the walk. False if there is no room. */
VERIFIED_ONCE int keep_kernel_path(struct walk *walk, struct sample *sample)
{
	if (!walk || !sample)
		return false;

	struct count_key *key = &sample->key;

	key->skidded = event_config_of(sample)->patched_ip &&
		       (!walk->depth || walk->frames[0] != sample->ip);
	if (walk->depth >= config.kernel_depth_limit)
		key->stack_end = STACK_KERNEL_TOO_DEEP;
	key->kernel_path = store_path(sample->context, walk, !key->skidded, sample->drains);
	return key->kernel_path != PATH_NO_ROOM;
}

/* How many of the walk's innermost frames the key has already, as its leaf. */
SHARED_INLINE uint32_t frames_in_key(const struct count_key *key)
{
	return !FRAME_IS_KERNEL(key->leaf) && !key->skidded;
}

/* Hands the sample to user space, which will unwind and count it. */
SHARED_INLINE bool send_sample(struct unwinder *unwinder, struct sample *sample)
{
	struct stack_copy *copy = stack_copy_of(sample->context);

	if (!copy)
		return false;
	copy->message.site = 0;
	copy->message.generation = sample->generation;
	copy->message.skipped_frames = frames_in_key(&sample->key);
	copy->message.is_access = is_memory_sample(sample);
	copy->message.key = sample->key;
	copy->message.value = sample->value;
	announce_cgroup(sample->key.cgroup);
	if (!send_stack_copy(copy, unwinder))
		return false;

	struct sample_totals *cpu = totals_of(sample);

	if (cpu)
		cpu->copied++;
	return true;
}

/* Stores the user stack, which is in the walk. */
VERIFIED_ONCE int keep_user_path(struct walk *walk, struct sample *sample)
{
	if (!walk || !sample)
		return 0;

	struct count_key *key = &sample->key;
	uint32_t in_key =
		walk_settle_leaf(walk, frames_in_key(key), is_memory_sample(sample), &key->leaf);

	key->stack_end = walk->end;
	key->user_path = store_path(sample->context, walk, in_key, sample->drains);
	if (key->user_path == PATH_NO_ROOM)
		key_drop_stack(key);
	return 0;
}

/* Returns false if the sample went to user space, to be finished there. */
SHARED_INLINE bool take_callers(void *program_context, void *walker, struct unwinder *unwinder,
				struct sample *sample)
{
	struct count_key *key = &sample->key;

	key->stack_end = STACK_WHOLE;
	if (sample->in_kernel && config.kernel_stacks) {
		take_kernel_chain(program_context, unwinder, sample);
		if (!keep_kernel_path(&unwinder->walk, sample))
			key_drop_stack(key);
	}
	/* User frames below a kernel stack that was cut would look like its callers. */
	if (!config.user_stacks || sample->user_mode == USER_NONE || key->stack_end != STACK_WHOLE)
		return true;
	if (!sample->in_kernel)
		key->skidded =
			event_config_of(sample)->patched_ip && sample->ip != unwinder->registers.pc;
	if (!unwinder->has_walked) {
		take_user_stack(program_context, walker, unwinder);
		/* Sending a copy moves the unwinder on from the file that it waits for. */
		unwinder->has_walked = unwinder->walk.end != STACK_TABLE_NOT_READY;
	}
	if (unwinder->walk.end == STACK_TABLE_NOT_READY && send_sample(unwinder, sample))
		return false;
	keep_user_path(&unwinder->walk, sample);
	return true;
}
