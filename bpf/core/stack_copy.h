/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * While a file's unwind table is not loaded yet, a stack that runs through it goes to user space
 * with its registers and its code mappings, which is all that it takes to unwind it later.
 */
#pragma once

#include "core/user_stack.h"

/* How many mappings and gaps are searched for code. */
#define COPY_MAX_RANGES 4096
/* An epilogue's rules still point at slots that it has popped. */
#define RED_ZONE_BYTES 128

/* Reads the leaf after the current one. False past the last. */
SHARED_INLINE bool read_next_leaf(struct scratch *scratch)
{
	if (scratch->leaf_last == ~0UL ||
	    !find_leaf(scratch, scratch->leaf_slots ? scratch->leaf_last + 1 : 0))
		return false;
	scratch->leaf_last = scratch->node_last;
	scratch->leaf_slots = node_find_slot(scratch, scratch->leaf_last, NODE_SLOTS) + 1;
	scratch->leaf_slot = 0;
	return true;
}

/* Looks at the next mapping or gap, and keeps it if it is code. */
static long collect_code(uint32_t step, struct loop *loop)
{
	struct scratch *scratch = loop->scratch;

	if (scratch->leaf_slot == scratch->leaf_slots && !read_next_leaf(scratch))
		return 1;
	if (!read_leaf_slot(scratch, scratch->leaf_slot++) || !(scratch->mapping.flags & VM_EXEC))
		return 0;
	describe_code(scratch);

	uint64_t count = scratch->copy.mapping_count;

	if (count >= COPY_MAX_MAPPINGS)
		return 1;
	scratch->copy_mappings[count] = scratch->code.mapping;
	scratch->copy.mapping_count = count + 1;
	return 0;
}

/* From just below the stack pointer to the end of the stack, within the limit. */
SHARED_INLINE void measure_stack(struct scratch *scratch)
{
	struct stack_copy_message *copy = &scratch->copy;
	uint64_t sp = scratch->registers.general[UNWIND_RSP];
	uint64_t first_frame = bpf_get_current_task_btf()->mm->start_stack;

	copy->stack_start = (sp - RED_ZONE_BYTES) & ~(COPY_BLOCK_BYTES - 1UL);
	copy->stack_bytes = 0;
	if (!find_mapping(scratch, sp))
		return;

	uint64_t end = scratch->mapping.end;

	/* Above the main thread's first frame lie only its arguments and environment. */
	if (sp <= first_frame && first_frame < end)
		end = first_frame + 1;

	uint64_t bytes =
		(end - copy->stack_start + COPY_BLOCK_BYTES - 1) & ~(COPY_BLOCK_BYTES - 1UL);

	copy->stack_bytes = bytes < config.stack_copy_limit ? bytes : config.stack_copy_limit;
}

SHARED_INLINE bool write_copy(struct scratch *scratch)
{
	struct stack_copy_message *copy = &scratch->copy;
	uint64_t head = sizeof(*copy) + copy->mapping_count * sizeof(struct code_mapping);
	struct bpf_dynptr record;

	opaque(head);
	if (head > sizeof(*copy) + sizeof(scratch->copy_mappings))
		return false;
	if (bpf_ringbuf_reserve_dynptr(&messages, head + copy->stack_bytes, 0, &record) != 0) {
		bpf_ringbuf_discard_dynptr(&record, 0);
		return false;
	}
	bpf_dynptr_write(&record, 0, copy, head, 0);
	/* A block that cannot be read is left as zeros, which end a walk. */
	for (uint32_t done = 0; done < COPY_MAX_STACK_BYTES; done += COPY_BLOCK_BYTES) {
		void *block = bpf_dynptr_data(&record, head + done, COPY_BLOCK_BYTES);

		if (!block)
			break;
		bpf_probe_read_user(block, COPY_BLOCK_BYTES, (void *)(copy->stack_start + done));
	}
	bpf_ringbuf_submit_dynptr(&record, 0);
	return true;
}

/* Sends the stack of the walk that just ended. The caller fills in what scratch->copy is for. */
VERIFIED_ONCE int send_stack_copy(struct scratch *scratch)
{
	struct loop loop = { scratch };

	if (!scratch || !config.may_read_user)
		return false;

	uint32_t awaited = scratch->code.mapping.file_id;

	scratch->copy.kind = MESSAGE_STACK_COPY;
	scratch->copy.registers = scratch->registers;
	scratch->copy.mapping_count = 0;
	scratch->leaf_last = scratch->leaf_slot = scratch->leaf_slots = 0;
	measure_stack(scratch);
	bpf_loop(COPY_MAX_RANGES, collect_code, &loop, 0);
	if (write_copy(scratch))
		return true;
	if (announcement_due(MESSAGE_TABLE_WANTED, awaited) &&
	    !send_id_message(MESSAGE_TABLE_WANTED, awaited))
		announcement_failed(MESSAGE_TABLE_WANTED, awaited);
	return false;
}
