/* Follows sp and x29 from the function's entry. Compiled code has one depth at each instruction. */
#include "arch/aarch64/decoder.h"

#define UNKNOWN_DEPTH INT32_MIN

/* Below the frame's canonical address. */
struct depths {
	int32_t sp, frame_pointer;
	bool is_reached;
};

static int32_t depth_after(const struct function_code *function,
			   const struct instruction *instruction, struct depths before,
			   uint8_t number)
{
	struct register_move moves[MAX_MOVES];
	int32_t depth = number == A64_STACK_POINTER ? before.sp : before.frame_pointer;

	if (!(instruction->writes & REGISTER_MASK(number)))
		return depth;
	for (size_t i = a64_decode_moves(function, instruction, moves); i-- > 0;) {
		const struct memory_access *sum = &moves[i].source;

		depth = sum->base == A64_STACK_POINTER ? before.sp : before.frame_pointer;
		if (moves[i].target == number && !moves[i].loads && !moves[i].conditional &&
		    sum->index == REGISTER_NONE && depth != UNKNOWN_DEPTH &&
		    (sum->base == A64_STACK_POINTER || sum->base == A64_FRAME_POINTER) &&
		    !__builtin_sub_overflow(depth, sum->displacement, &depth))
			return depth;
	}
	return UNKNOWN_DEPTH;
}

/* Code may reach its locals through either, so it is the one that the instruction names. */
static struct frame_base base_at(const struct function_code *function,
				 const struct instruction *instruction, struct depths depths)
{
	struct register_move moves[MAX_MOVES];
	uint8_t named = instruction->accesses[0].base;

	if (!instruction->access_count && a64_decode_moves(function, instruction, moves))
		named = moves[0].source.base;

	struct frame_base base = named == A64_FRAME_POINTER
					 ? (struct frame_base){ named, depths.frame_pointer }
					 : (struct frame_base){ A64_STACK_POINTER, depths.sp };

	return base.depth > 0 ? base : (struct frame_base){};
}

struct frame_base *a64_frame_bases(const struct function_code *function)
{
	struct frame_base *bases = g_new0(struct frame_base, function->count);
	g_autofree struct depths *depths = g_new0(struct depths, function->count + 1);
	g_auto(GQueue) pending = G_QUEUE_INIT;

	depths[0] = (struct depths){ 0, UNKNOWN_DEPTH, true };
	if (function->count)
		g_queue_push_tail(&pending, function->instructions);
	while (pending.length) {
		const struct instruction *at = g_queue_pop_head(&pending);
		size_t index = at - function->instructions;
		struct depths after = { depth_after(function, at, depths[index], A64_STACK_POINTER),
					depth_after(function, at, depths[index], A64_FRAME_POINTER),
					true };
		const struct instruction *next[] = {
			instruction_runs_on(at) && index + 1 < function->count ? at + 1 : NULL,
			at->flow == FLOW_CALL ? NULL : function_code_at(function, at->target),
		};

		bases[index] = base_at(function, at, depths[index]);
		for (size_t i = 0; i < G_N_ELEMENTS(next); i++) {
			if (!next[i] || depths[next[i] - function->instructions].is_reached)
				continue;
			depths[next[i] - function->instructions] = after;
			g_queue_push_tail(&pending, (void *)next[i]);
		}
	}
	return bases;
}
