/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * While a file's unwind table is not loaded yet, a stack that runs through it goes to user space
 * with its registers and the code mappings that it points into, to be unwound there.
 */
#pragma once

#include "core/user_stack.h"

/* The words of a stack are looked up in the tree of mappings at most this often. */
#define COPY_MAX_LOOKUPS 1024
#define RECENT_RANGES 8
/* Linux maps nothing lower, by default. */
#define LEAST_ADDRESS 0x10000

struct address_range {
	uint64_t start;
	uint64_t bytes;
};

struct stack_copy {
	struct stack_copy_message message;
	struct code_mapping mappings[COPY_MAX_MAPPINGS];
	uint64_t next_word; /* the address of the stack's next word to look at */
	uint32_t lookups;
	struct address_range recent[RECENT_RANGES]; /* mappings that need no second look */
};

_Static_assert(offsetof(struct stack_copy, mappings) == sizeof(struct stack_copy_message),
	       "the message and its mappings are sent as one piece");

PER_CONTEXT(stack_copy)

/* Whether the word could be an address that was not looked up lately. */
VERIFIED_ONCE int needs_lookup(struct stack_copy *copy, uint64_t word)
{
	/* User addresses have at most 56 bits. */
	if (!copy || word < LEAST_ADDRESS || word >> 56)
		return false;
	for (int i = 0; i < RECENT_RANGES; i++)
		if (word - copy->recent[i].start < copy->recent[i].bytes)
			return false;
	copy->message.lacks_mappings |= copy->lookups >= COPY_MAX_LOOKUPS;
	return copy->lookups < COPY_MAX_LOOKUPS;
}

/* Looks the word up, and returns whether it points at code. */
VERIFIED_ONCE int points_at_code(struct stack_copy *copy, uint32_t context, uint64_t word)
{
	struct mapping mapping = {};

	if (!copy)
		return false;

	struct address_range *range = &copy->recent[copy->lookups++ % RECENT_RANGES];

	if (!find_mapping(context, word, &mapping))
		return false;
	*range = (struct address_range){ mapping.start, mapping.end - mapping.start };
	return mapping.flags & VM_EXEC;
}

VERIFIED_ONCE int add_copy_mapping(struct stack_copy *copy, struct code_mapping *mapping)
{
	if (!copy || !mapping)
		return 0;

	uint64_t count = copy->message.mapping_count;

	for (uint64_t i = 0; i < COPY_MAX_MAPPINGS && i < count; i++)
		if (copy->mappings[i].start == mapping->start)
			return 0;
	opaque(count);
	if (count < COPY_MAX_MAPPINGS) {
		copy->mappings[count] = *mapping;
		copy->message.mapping_count++;
	} else {
		copy->message.lacks_mappings = true;
	}
	return 0;
}

/* Code addresses can also be in the registers, and in the kernel's record of probed returns. */
#define OTHER_WORDS (sizeof(struct user_registers) / 8 + MAX_PROBED_RETURNS)

VERIFIED_ONCE uint64_t next_copied_word(struct stack_copy *copy, struct unwinder *unwinder,
					uint64_t index)
{
	const uint64_t register_count = sizeof(struct user_registers) / 8;
	uint64_t word = 0;

	if (!copy || !unwinder)
		return 0;
	if (index < register_count)
		return ((uint64_t *)&unwinder->registers)[index];
	if (index < OTHER_WORDS)
		return unwinder->probed.innermost_first[index % MAX_PROBED_RETURNS].address;

	uint64_t word_bytes = USER_WORD_BYTES(&unwinder->registers);

	if (!step_read(unwinder, word_bytes, copy->next_word, &word))
		copy->next_word |= LEAST_PAGE_BYTES - word_bytes;
	copy->next_word += word_bytes;
	return word;
}

struct copy_loop {
	struct stack_copy *copy;
	struct unwinder *unwinder;
};

static long collect_code(uint32_t index, struct copy_loop *loop)
{
	struct stack_copy *copy = loop->copy;
	struct code_cache *code = &loop->unwinder->code;
	uint64_t word =
		step_strip(&loop->unwinder->walk, next_copied_word(copy, loop->unwinder, index));

	if (needs_lookup(copy, word) && points_at_code(copy, code->context, word) &&
	    find_other_code(code, word))
		add_copy_mapping(copy, &code->current.mapping);
	return index >= OTHER_WORDS &&
	       copy->next_word >= copy->message.stack_start + copy->message.stack_bytes;
}

/* From just below the stack pointer to the end of the stack, within the limit. */
VERIFIED_ONCE int measure_stack(struct stack_copy_message *message, uint32_t context, uint64_t sp)
{
	uint64_t first_frame = bpf_get_current_task_btf()->mm->start_stack;
	struct mapping mapping = {};

	if (!message)
		return 0;
	message->stack_start = (sp - ARCH_RED_ZONE_BYTES) & ~(COPY_BLOCK_BYTES - 1UL);
	message->stack_bytes = 0;
	if (!find_mapping(context, sp, &mapping))
		return 0;

	uint64_t end = mapping.end;

	/* Above the main thread's first frame lie only its arguments and environment. */
	if (sp <= first_frame && first_frame < end)
		end = first_frame + 1;

	uint64_t bytes =
		(end - message->stack_start + COPY_BLOCK_BYTES - 1) & ~(COPY_BLOCK_BYTES - 1UL);

	message->stack_bytes = bytes < config.stack_copy_limit ? bytes : config.stack_copy_limit;
	return 0;
}

VERIFIED_ONCE int write_copy(uint32_t context)
{
	struct stack_copy *copy = stack_copy_of(context);
	struct bpf_dynptr record;

	if (!copy || !config.may_read_user)
		return false;

	struct stack_copy_message *message = &copy->message;
	uint64_t head = sizeof(*message) + message->mapping_count * sizeof(struct code_mapping);

	opaque(head);
	if (head > sizeof(*message) + sizeof(copy->mappings))
		return false;
	if (bpf_ringbuf_reserve_dynptr(&messages, head + message->stack_bytes, 0, &record) != 0) {
		bpf_ringbuf_discard_dynptr(&record, 0);
		return false;
	}
	bpf_dynptr_write(&record, 0, message, head, 0);
	/* A block that cannot be read is left as zeros, which end a walk. */
	for (uint32_t done = 0; done < COPY_MAX_STACK_BYTES; done += COPY_BLOCK_BYTES) {
		void *block = bpf_dynptr_data(&record, head + done, COPY_BLOCK_BYTES);

		if (!block)
			break;
		bpf_probe_read_user(block, COPY_BLOCK_BYTES, (void *)(message->stack_start + done));
	}
	bpf_ringbuf_submit_dynptr(&record, 0);
	return true;
}

/*
 * Sends the stack of the walk that has just ended for want of a table; the caller has filled in
 * what it is for. If that fails, it asks for the table alone, and does so each time until that
 * comes.
 */
VERIFIED_ONCE int send_stack_copy(struct stack_copy *copy, struct unwinder *unwinder)
{
	if (!copy || !unwinder)
		return false;

	struct stack_copy_message *message = &copy->message;
	uint64_t sp = unwinder->registers.general[ARCH_STACK_POINTER];

	message->kind = MESSAGE_STACK_COPY;
	message->awaited_file = unwinder->code.current.file.id;
	message->runtime_token = unwinder->runtime_token;
	unwinder->runtime_token = 0;
	message->registers = unwinder->registers;
	message->probed = unwinder->probed;
	message->mapping_count = message->lacks_mappings = copy->lookups = 0;
	__builtin_memset(copy->recent, 0, sizeof(copy->recent));
	copy->next_word = (sp - ARCH_RED_ZONE_BYTES) & ~7UL;
	measure_stack(message, unwinder->code.context, sp);
	if (message->stack_bytes + sizeof(*message) < ring_room()) {
		bpf_loop(OTHER_WORDS + COPY_MAX_STACK_BYTES / 4, collect_code,
			 &(struct copy_loop){ copy, unwinder }, 0);
		if (write_copy(unwinder->code.context))
			return true;
	}
	send_id_message(MESSAGE_TABLE_WANTED, message->awaited_file);
	return false;
}
