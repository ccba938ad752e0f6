#include "capture/stack_copies.h"

#include "arch/arch.h"

void finished_sample_destroy(struct finished_sample *sample)
{
	g_array_unref(sample->user_frames);
	g_free(sample);
}

static struct saved_file table_of(uint32_t file_id, void *files)
{
	return mapped_files_table(files, file_id);
}

/* A copy does not hold what it takes to step through a runtime's frames. */
static void end_at_runtime(struct walk *walk, void *files)
{
	walk->end = STACK_TABLE_NOT_READY;
}

static void unwind_copy(const struct received *received, const struct decoder_sources *sources,
			struct walk *walk)
{
	struct mapped_files *files = sources->files;
	const struct stack_copy_message *copy = (const void *)received->message;
	const struct code_mapping *mappings = (const void *)(copy + 1);
	struct saved_stack stack = {
		.arch = arch_of_process(arch_native(), USER_WORD_BYTES(&copy->registers))
				->unwinding,
		.registers = copy->registers,
		.probed = &copy->probed,
		.start = copy->stack_start,
		.bytes = (const uint8_t *)(mappings + copy->mapping_count),
		.size = copy->stack_bytes,
		.mappings = mappings,
		.mapping_count = copy->mapping_count,
		.find_file = table_of,
		.context = files,
	};

	mapped_files_serve_wait(files, copy->awaited_file);
	if (received->size == sizeof(*copy)) {
		walk->depth = 0;
		walk->end = STACK_TABLE_NOT_READY;
		return;
	}
	if (copy->runtime_token &&
	    runtimes_start_copy(sources->runtimes, copy->runtime_token, walk)) {
		walk->signature_mask = stack.registers.signature_mask;
		stack.walked = walk;
		stack.hand_over = end_at_runtime;
	}
	saved_stack_unwind(&stack, walk);
	/* The rest of the stack was there for BPF to read, had it had the table. */
	if (walk->end == STACK_UNREADABLE ||
	    (walk->end == STACK_BAD_ADDRESS && copy->lacks_mappings))
		walk->end = STACK_TABLE_NOT_READY;
}

static bool meets_interpreter(const struct walk *walk, const struct mapped_files *files)
{
	for (uint32_t i = 0; i < walk->depth; i++)
		if (mapped_files_interpreter_at(files, walk->frames[i]))
			return true;
	return false;
}

void stack_copy_finish(const struct received *received, const struct decoder_sources *sources,
		       GPtrArray *finished[GENERATIONS])
{
	const struct stack_copy_message *copy = (const void *)received->message;
	struct walk walk;

	unwind_copy(received, sources, &walk);
	if (copy->runtime_token)
		runtimes_finish_copy(sources->runtimes, copy->runtime_token, &walk);
	if (copy->kept_path) {
		kept_paths_add_walk(sources->kept_paths, copy->kept_path, &walk);
		/* BPF did not know of the runtime yet, and the wait may be a long one. */
		if (!copy->runtime_token && meets_interpreter(&walk, sources->files))
			kept_paths_want_again(sources->kept_paths, copy->kept_path);
		return;
	}
	if (copy->site) {
		contexts_add_site(sources->contexts, copy->site, walk.frames,
				  MIN(walk.depth, SITE_MAX_FRAMES));
		return;
	}

	struct finished_sample *sample = g_new(struct finished_sample, 1);
	uint32_t skipped = MIN(copy->skipped_frames, walk.depth);

	*sample = (struct finished_sample){ copy->key, copy->value,
					    g_array_new(false, false, sizeof(uint64_t)) };
	skipped = walk_settle_leaf(&walk, skipped, copy->is_access, &sample->key.leaf);
	sample->key.stack_end = walk.end;
	g_array_append_vals(sample->user_frames, walk.frames + skipped, walk.depth - skipped);
	g_ptr_array_add(finished[copy->generation], sample);
}
