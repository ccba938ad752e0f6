#include "arch/x86_64/decoder.h"

#define X86_FRAME_POINTER 6
#define X86_STACK_POINTER 7

struct x86_frame_depth {
	int32_t of_stack_pointer;
	int32_t of_frame_pointer;
};

static int32_t x86_depth_of(struct x86_frame_depth depth, uint8_t number)
{
	if (number == X86_STACK_POINTER)
		return depth.of_stack_pointer;
	return number == X86_FRAME_POINTER ? depth.of_frame_pointer : 0;
}

#define WORD_BYTES 8
#define MAX_DEPTH (1 << 30)

struct walk {
	const struct function_code *function;
	struct x86_frame_depth *depths;
	bool *reached;
	struct x86_frame_depth at_jump_table; /* what its targets start with */
};

static int32_t deepened(int32_t depth, int64_t growth)
{
	return depth && growth > -depth && growth < MAX_DEPTH - depth ? depth + growth : 0;
}

static int32_t depth_after(const struct walk *walk, const struct instruction *instruction,
			   uint8_t number)
{
	struct x86_frame_depth before = walk->depths[instruction - walk->function->instructions];
	struct register_move move;

	if (!(instruction->writes & REGISTER_MASK(number)) || instruction->flow == FLOW_CALL)
		return x86_depth_of(before, number);
	for (int i = 0; i < instruction->access_count && number == X86_STACK_POINTER; i++) {
		const struct memory_access *slot = &instruction->accesses[i];

		if (slot->implicit && slot->base == X86_STACK_POINTER)
			return deepened(before.of_stack_pointer,
					slot->op == OP_STORE ? WORD_BYTES : -WORD_BYTES);
	}
	if (!x86_move_decode(walk->function, instruction, &move) || move.loads ||
	    move.conditional || move.source.index != REGISTER_NONE)
		return 0;
	return deepened(x86_depth_of(before, move.source.base),
			-(int64_t)(int32_t)move.source.displacement);
}

static void reach(struct walk *walk, const struct instruction *instruction,
		  struct x86_frame_depth depth, GQueue *pending)
{
	size_t index = instruction - walk->function->instructions;

	if (index >= walk->function->count || walk->reached[index])
		return;
	walk->reached[index] = true;
	walk->depths[index] = depth;
	g_queue_push_tail(pending, (void *)instruction);
}

/* Compilers keep the frame alike on all ways to an instruction, so the first way will do. */
static void walk_from(struct walk *walk, const struct instruction *start,
		      struct x86_frame_depth depth)
{
	GQueue pending = G_QUEUE_INIT;

	reach(walk, start, depth, &pending);
	while (pending.length) {
		const struct instruction *instruction = g_queue_pop_head(&pending);
		const struct instruction *target =
			function_code_at(walk->function, instruction->target);

		depth.of_stack_pointer = depth_after(walk, instruction, X86_STACK_POINTER);
		depth.of_frame_pointer = depth_after(walk, instruction, X86_FRAME_POINTER);
		if (instruction->flow == FLOW_JUMP && !instruction->target &&
		    depth.of_stack_pointer > walk->at_jump_table.of_stack_pointer)
			walk->at_jump_table = depth;
		if (target && instruction->flow != FLOW_CALL)
			reach(walk, target, depth, &pending);
		if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_END)
			reach(walk, instruction + 1, depth, &pending);
	}
}

struct frame_base *x86_frame_bases(const struct function_code *function)
{
	g_autofree bool *reached = g_new0(bool, function->count);
	struct walk walk = { function, g_new0(struct x86_frame_depth, function->count), reached };

	for (size_t i = 0; i < function->count; i++)
		if (!reached[i])
			walk_from(&walk, &function->instructions[i],
				  i ? walk.at_jump_table : (struct x86_frame_depth){ WORD_BYTES });
	struct frame_base *bases = g_new(struct frame_base, function->count);

	for (size_t i = 0; i < function->count; i++)
		bases[i] = walk.depths[i].of_frame_pointer == 2 * WORD_BYTES
				   ? (struct frame_base){ X86_FRAME_POINTER, 2 * WORD_BYTES }
				   : (struct frame_base){ X86_STACK_POINTER,
							  walk.depths[i].of_stack_pointer };
	g_free(walk.depths);
	return bases;
}
