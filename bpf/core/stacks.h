/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Gives a sample its leaf, and its kernel and user call paths. */
#pragma once

#include "core/count.h"
#include "core/stack_copy.h"

/* A chain that perf took has these between its kernel and user parts. */
#define IS_CHAIN_MARKER(entry) ((entry) >= (uint64_t)-4095)
#define CHAIN_MAX_FRAMES 512

SHARED_INLINE uint64_t user_frame_at(struct scratch *scratch, uint64_t address)
{
	return find_frame(scratch, address) ? scratch->frame : FRAME_OF_UNMAPPED(address);
}

SHARED_INLINE void take_leaf(struct scratch *scratch, struct sample *sample)
{
	bool has_user = sample->user_context != USER_NONE;

	if (sample->in_kernel && config.kernel_stacks)
		sample->key.leaf = sample->ip;
	else if (config.user_stacks && has_user)
		sample->key.leaf = user_frame_at(scratch, sample->in_kernel ? scratch->registers.pc
									    : sample->ip);
	else if (config.user_stacks && !sample->in_kernel)
		sample->key.leaf = FRAME_OF_UNMAPPED(sample->ip);
}

/* Turns one of perf's addresses into a frame, in place. It stops at a user one that is no code. */
static long convert_entry(uint32_t index, struct loop *loop)
{
	struct scratch *scratch = loop->scratch;
	struct walk *walk = &scratch->walk;
	uint64_t entry = walk->frames[index % STACK_MAX_FRAMES];

	if (IS_CHAIN_MARKER(entry))
		return 0;
	entry -= walk->depth > 0;
	if (!FRAME_IS_KERNEL(entry)) {
		if (!find_frame(scratch, entry))
			return 1;
		entry = scratch->frame;
	}
	walk->frames[walk->depth++ % STACK_MAX_FRAMES] = entry;
	return 0;
}

/* Fills scratch->walk with a chain that the kernel takes. */
SHARED_INLINE void take_chain(void *context, struct scratch *scratch, uint64_t flags)
{
	struct loop loop = { scratch };
	long bytes = bpf_get_stack(context, scratch->walk.frames, CHAIN_MAX_FRAMES * 8, flags);

	scratch->walk.depth = 0;
	if (bytes > 0)
		bpf_loop(bytes / 8, convert_entry, &loop, 0);
}

SHARED_INLINE bool take_kernel_path(void *context, struct scratch *scratch, struct sample *sample)
{
	take_chain(context, scratch, 0);
	sample->key.skidded = event_config_of(sample)->patched_ip &&
			      (!scratch->walk.depth || scratch->walk.frames[0] != sample->ip);
	if (scratch->walk.depth >= config.kernel_depth_limit)
		sample->key.stack_end = STACK_KERNEL_TOO_DEEP;
	if (!store_path(scratch, !sample->key.skidded, sample->drains))
		return false;
	sample->key.kernel_path = scratch->word;
	return true;
}

/* Hands the sample to user space, which will unwind and count it. */
SHARED_INLINE bool send_sample(struct scratch *scratch, struct sample *sample, uint32_t skipped)
{
	struct sample_totals *cpu = totals_of(sample);

	scratch->copy.site = 0;
	scratch->copy.generation = sample->generation;
	scratch->copy.skipped_frames = skipped;
	scratch->copy.key = sample->key;
	scratch->copy.value = sample->value;
	announce_cgroup(sample->key.cgroup);
	if (!cpu || !send_stack_copy(scratch))
		return false;
	cpu->copied++;
	return true;
}

/* Stores the user stack in scratch->walk. Returns false if the sample went to user space instead.
 */
VERIFIED_ONCE int keep_user_path(struct scratch *scratch, struct sample *sample)
{
	if (!scratch || !sample)
		return true;

	struct count_key *key = &sample->key;
	bool leaf_is_user = !FRAME_IS_KERNEL(key->leaf);

	if (!sample->in_kernel)
		key->skidded =
			event_config_of(sample)->patched_ip && sample->ip != scratch->registers.pc;

	uint32_t skipped = leaf_is_user && !key->skidded;

	if (scratch->walk.end == STACK_TABLE_NOT_READY && send_sample(scratch, sample, skipped))
		return false;
	key->stack_end = scratch->walk.end;
	if (store_path(scratch, skipped, sample->drains))
		key->user_path = scratch->word;
	else
		key_drop_stack(key);
	return true;
}

/* Returns false if the sample went to user space, to be finished there. */
SHARED_INLINE bool take_callers(void *context, struct scratch *scratch, struct sample *sample)
{
	sample->key.stack_end = STACK_WHOLE;
	if (sample->in_kernel && config.kernel_stacks &&
	    !take_kernel_path(context, scratch, sample)) {
		key_drop_stack(&sample->key);
		return true;
	}
	/* User frames below a kernel stack that was cut would look like its callers. */
	if (!config.user_stacks || sample->user_context == USER_NONE ||
	    sample->key.stack_end != STACK_WHOLE)
		return true;
	if (config.may_read_user && sample->user_context == USER_64_BIT) {
		if (!scratch->has_walk)
			unwind_user_stack(scratch, STACK_MAX_FRAMES);
		scratch->has_walk = true;
	} else {
		take_chain(context, scratch, BPF_F_USER_STACK);
		scratch->walk.end = STACK_FRAME_POINTERS_ONLY;
	}
	return keep_user_path(scratch, sample);
}
