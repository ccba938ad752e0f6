/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Allocation sites: user stacks that probes take, and that user space keeps under an id. */
#pragma once

#include "core/stack_copy.h"

#define SITE_COPIED (1UL << 63)
#define SKETCHED_WORDS 64

/* Sets scratch->word to the id of the stack in scratch->walk, and announces a new one. */
VERIFIED_ONCE int announce_site(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct site_message *message = &scratch->message.site;
	uint64_t depth = scratch->walk.depth;
	uint64_t id = 0;

	for (uint32_t i = 0; i < SITE_MAX_FRAMES && i < scratch->walk.depth; i++) {
		message->frames[i] = scratch->walk.frames[i];
		id = hash_step(id, message->frames[i]);
	}
	id &= ~SITE_COPIED;
	scratch->word = id;
	if (!announcement_due(MESSAGE_SITE, id))
		return true;
	message->kind = MESSAGE_SITE;
	message->id = id;
	message->depth = depth;
	opaque(depth);
	if (depth > SITE_MAX_FRAMES ||
	    !send_message(message, offsetof(struct site_message, frames) + depth * 8))
		announcement_failed(MESSAGE_SITE, id);
	return true;
}

static long sketch_word(uint32_t index, struct loop *loop)
{
	struct scratch *scratch = loop->scratch;
	uint64_t word;

	if (!port_read(scratch, scratch->registers.general[UNWIND_RSP] + index * 8UL, &word))
		return 1;
	if (word >= PAGE_BYTES && find_mapping(scratch, word) && scratch->mapping.flags & VM_EXEC)
		scratch->copy.site = hash_step(scratch->copy.site + index, word);
	return 0;
}

/*
 * Sets scratch->copy.site for a stack that cannot be unwound yet, from its depth and the code
 * addresses near its top. A program may allocate thousands of times before its tables are loaded,
 * and each distinct stack is copied out only once.
 */
VERIFIED_ONCE int sketch_stack(struct scratch *scratch)
{
	struct loop loop = { scratch };

	if (!scratch)
		return 0;
	scratch->copy.site = hash_step(
		hash_step(bpf_get_current_task_btf()->mm->context.ctx_id, scratch->registers.pc),
		scratch->registers.general[UNWIND_RSP]);
	bpf_loop(SKETCHED_WORDS, sketch_word, &loop, 0);
	scratch->copy.site |= SITE_COPIED;
	return 0;
}

/* The id of the current task's user stack, or 0. The scratch comes from scratch_claim. */
SHARED_INLINE uint64_t record_site(struct scratch *scratch)
{
	if (enter_user_context(scratch) != USER_64_BIT)
		return 0;
	unwind_user_stack(scratch, SITE_MAX_FRAMES);
	if (scratch->walk.end == STACK_TABLE_NOT_READY) {
		sketch_stack(scratch);
		scratch->copy.skipped_frames = 0;
		if (!announcement_due(MESSAGE_SITE, scratch->copy.site) || send_stack_copy(scratch))
			return scratch->copy.site;
		announcement_failed(MESSAGE_SITE, scratch->copy.site);
	}
	return announce_site(scratch) ? scratch->word : 0;
}
