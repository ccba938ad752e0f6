/* Runs the BPF unwinder's own source on the host, over a copy of a stack. */
#pragma once

#include "arch/unwinding.h"
#include "files.h"
#include "stepper/walk.h"

/* What the walk needs of a file. `words` is its unwind table if the state is FILE_HAS_TABLE. */
struct saved_file {
	enum file_state state;
	const uint64_t *words;
	size_t word_count;
	uint32_t first_page;
	uint32_t page_count;
};

struct saved_stack {
	const struct arch_unwinding *arch;
	struct user_registers registers;
	const struct probed_returns *probed; /* or NULL */
	uint64_t start;			     /* the address of bytes[0] */
	const uint8_t *bytes;
	size_t size;
	const struct code_mapping *mappings;
	size_t mapping_count;
	/* If set, it is asked in place of that list. Its answer must last until its next call. */
	const struct code_mapping *(*find_mapping)(uint64_t address, void *context);
	/* Called only for files that the walk reaches. */
	struct saved_file (*find_file)(uint32_t file_id, void *context);
	void *context;
	const struct walk *walked; /* NULL, or a walk to go on with */
	/* If set, it gets a walk that is at anonymous code, and may move it on or end it. */
	void (*hand_over)(struct walk *walk, void *context);
};

/* Fills in the walk's frames, depth and end. */
void saved_stack_unwind(const struct saved_stack *stack, struct walk *walk);
