/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Allocation sites: user stacks that probes take, and that user space keeps under an id. */
#pragma once

#include "lib/stack_copy.h"

#define SITE_COPIED (1UL << 63)

/* Sets scratch->word to the id of the stack in scratch->walk, and announces a new one. */
VERIFIED_ONCE int announce_site(struct scratch *scratch)
{
	if (!scratch)
		return false;

	struct site_notice *notice = &scratch->notice.site;
	uint64_t depth = scratch->walk.depth;
	uint64_t id = 0;

	for (uint32_t i = 0; i < SITE_MAX_FRAMES && i < scratch->walk.depth; i++) {
		notice->frames[i] = scratch->walk.frames[i];
		id = hash_step(id, notice->frames[i]);
	}
	id &= ~SITE_COPIED;
	scratch->word = id;
	if (!announcement_due(NOTICE_SITE, id))
		return true;
	notice->kind = NOTICE_SITE;
	notice->id = id;
	notice->depth = depth;
	opaque(depth);
	if (depth > SITE_MAX_FRAMES ||
	    !send_notice(notice, offsetof(struct site_notice, frames) + depth * 8))
		announcement_failed(NOTICE_SITE, id);
	return true;
}

/* The id of the current task's user stack, or 0. The scratch comes from scratch_claim. */
SHARED_INLINE uint64_t record_site(struct scratch *scratch)
{
	if (enter_user_context(scratch) != USER_64_BIT)
		return 0;
	unwind_user_stack(scratch, SITE_MAX_FRAMES);
	if (scratch->walk.end == STACK_TABLE_NOT_READY) {
		scratch->copy.site = SITE_COPIED | __sync_fetch_and_add(&fill.sites_copied, 1);
		scratch->copy.skipped_frames = 0;
		if (send_stack_copy(scratch))
			return scratch->copy.site;
	}
	return announce_site(scratch) ? scratch->word : 0;
}
