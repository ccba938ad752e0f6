#include "mem/traversals.h"

#include <stdlib.h>

#define MAX_LOOP_INSTRUCTIONS 1024
#define MAX_LOOPS_TRIED 3
#define MAX_TRACED 64
#define MAX_SIBLINGS 64
#define MAX_STEP (1L << 30)

/* In a sum of two, the later one wins. */
enum motion {
	MOTION_NONE,
	MOTION_STEP,
	MOTION_STRIDE,
	MOTION_COMPUTED, /* by arithmetic that is no sum, or loaded and too narrow for a pointer */
	MOTION_POINTER,
	MOTION_CHAIN,
	MOTION_UNKNOWN,
};

/* What an instruction leaves in one register. */
struct write {
	const struct instruction *instruction;
	uint8_t number;
};

/* How a value differs between turns. */
struct origin {
	enum motion motion;
	int64_t step;
	int64_t constant;
	bool has_fixed_part; /* a value that is the same in each turn, but not a constant */
	/* The write being traced on whose last result this depends, or NULL. */
	const struct write *cycle;
};

struct trace {
	const struct function_code *function;
	const struct instruction *first, *last;
	bool loops;
	unsigned int count, depth;
	struct write pending[MAX_TRACED];
};

static struct origin origin_of_register(struct trace *trace, uint8_t number,
					const struct instruction *user);

static struct origin origin_scaled(struct origin origin, int64_t factor)
{
	if (factor == 1)
		return origin;
	if (origin.motion == MOTION_POINTER || (origin.cycle && origin.motion == MOTION_NONE) ||
	    llabs(origin.step * factor) > MAX_STEP)
		return (struct origin){ MOTION_COMPUTED, .cycle = origin.cycle };
	origin.step *= factor;
	origin.constant = 0;
	return origin;
}

static struct origin origin_added(struct origin one, struct origin other)
{
	struct origin sum = { MAX(one.motion, other.motion), one.step + other.step,
			      one.constant + other.constant,
			      one.has_fixed_part || other.has_fixed_part,
			      one.cycle ?: other.cycle };

	if ((one.cycle && other.cycle) || llabs(sum.step) > MAX_STEP)
		return (struct origin){ MAX(sum.motion, MOTION_COMPUTED), .cycle = sum.cycle };
	return sum;
}

static struct origin origin_of_address(struct trace *trace, const struct instruction *instruction)
{
	const struct memory_access *access = instruction->accesses;

	if (access->scattered)
		return (struct origin){ MOTION_COMPUTED };
	return origin_added(origin_of_register(trace, access->base, instruction),
			    origin_scaled(origin_of_register(trace, access->index, instruction),
					  access->index < REGISTER_PC ? access->scale : 1));
}

static bool share_registers(const struct memory_access *one, const struct memory_access *other)
{
	return one->base == other->base && one->index == other->index &&
	       (one->index == REGISTER_NONE || one->scale == other->scale);
}

static bool is_stored_to(const struct trace *trace, const struct memory_access *place)
{
	for (const struct instruction *at = trace->first; at <= trace->last; at++)
		if (at->access_count && (at->accesses->op == OP_STORE || at->accesses->modifies) &&
		    share_registers(at->accesses, place) &&
		    at->accesses->displacement == place->displacement)
			return true;
	return false;
}

static struct origin origin_of_load(struct trace *trace, const struct instruction *load)
{
	struct origin address = origin_of_address(trace, load);

	/* A variable that the loop keeps in memory is not followed. */
	if (address.motion == MOTION_NONE && !address.cycle)
		return is_stored_to(trace, load->accesses)
			       ? (struct origin){ MOTION_UNKNOWN }
			       : (struct origin){ .has_fixed_part = true };
	if (address.cycle || address.motion == MOTION_CHAIN)
		return (struct origin){ MOTION_CHAIN, .cycle = address.cycle };
	return (struct origin){ load->accesses->bytes == sizeof(uint64_t) << load->accesses->paired
					? MOTION_POINTER
					: MOTION_COMPUTED };
}

static struct origin origin_of_sum(struct trace *trace, const struct instruction *writer,
				   uint8_t number)
{
	struct register_sum sum;

	/* What a call returns is taken for a pointer, as from an iterator. */
	if (writer->flow == FLOW_CALL)
		return (struct origin){ MOTION_POINTER };
	if (!trace->function->decoder->decode_sum(trace->function, writer, number, &sum))
		return (struct origin){ MOTION_COMPUTED };

	struct origin origin = { .constant = sum.constant };

	for (const struct register_term *term = sum.terms;
	     term < sum.terms + G_N_ELEMENTS(sum.terms); term++) {
		if (!term->factor)
			continue;

		struct origin part = term->source == TERM_MEMORY
					     ? origin_of_load(trace, writer)
					     : origin_of_register(trace, term->source, writer);

		origin = origin_added(origin, origin_scaled(part, term->factor));
	}
	if (sum.multiplies && origin.motion == MOTION_STEP)
		origin.motion = MOTION_STRIDE;
	if ((sum.multiplies && origin.cycle) || (sum.conditional && origin.motion < MOTION_POINTER))
		origin.motion = MAX(origin.motion, MOTION_COMPUTED);
	return origin;
}

/* For a value that is made from its own last one. */
static struct origin close_cycle(struct origin origin)
{
	if (origin.motion == MOTION_NONE && origin.has_fixed_part)
		return (struct origin){ MOTION_STRIDE };
	if (origin.motion == MOTION_NONE && llabs(origin.constant) <= MAX_STEP)
		return (struct origin){ origin.constant ? MOTION_STEP : MOTION_NONE,
					.step = origin.constant };
	return (struct origin){ origin.motion >= MOTION_CHAIN ? origin.motion : MOTION_COMPUTED };
}

static const struct instruction *last_writer(const struct trace *trace, uint8_t number,
					     const struct instruction *user)
{
	const struct instruction *at = user;

	for (ptrdiff_t left = trace->last - trace->first; left >= 0; left--) {
		if (at == trace->first && !trace->loops)
			break;
		at = at == trace->first ? trace->last : at - 1;
		if (at->writes & REGISTER_MASK(number))
			return at;
	}
	return NULL;
}

static struct origin origin_of_register(struct trace *trace, uint8_t number,
					const struct instruction *user)
{
	if (number >= REGISTER_PC || number == trace->function->decoder->stack_pointer)
		return (struct origin){ .has_fixed_part = number != REGISTER_NONE };

	const struct instruction *writer = last_writer(trace, number, user);

	if (!writer)
		return (struct origin){ .has_fixed_part = true };
	for (unsigned int i = 0; i < trace->depth; i++)
		if (trace->pending[i].instruction == writer && trace->pending[i].number == number)
			return (struct origin){ .cycle = &trace->pending[i] };
	if (trace->count++ >= MAX_TRACED)
		return (struct origin){ MOTION_UNKNOWN };
	trace->pending[trace->depth++] = (struct write){ writer, number };

	struct origin origin = origin_of_sum(trace, writer, number);

	trace->depth--;
	return origin.cycle == &trace->pending[trace->depth] ? close_cycle(origin) : origin;
}

/* Makes the trace cover the smallest loop that is larger than what it covers. */
static bool widen(struct trace *trace)
{
	const struct instruction *first = NULL, *last = NULL;

	for (guint i = 0; i < trace->function->jumps->len; i++) {
		const struct instruction *jump = trace->function->jumps->pdata[i];
		const struct instruction *head = function_code_at(trace->function, jump->target);

		if (!head || head > trace->first || jump < trace->last ||
		    jump - head <= trace->last - trace->first ||
		    jump - head > MAX_LOOP_INSTRUCTIONS)
			continue;
		if (!first || jump - head < last - first) {
			first = head;
			last = jump;
		}
	}
	if (first)
		*trace = (struct trace){ trace->function, first, last, .loops = true };
	return first;
}

/* An access that steps along with the sampled one, by its offset within a step. */
struct sibling {
	int64_t offset, end;
};

static int compare_siblings(const void *one_item, const void *other_item)
{
	const struct sibling *one = one_item, *other = other_item;

	return (one->offset > other->offset) - (one->offset < other->offset);
}

/* Sorted. None if the loop may touch the data in ways that do not show here. */
static size_t list_siblings(const struct trace *trace, const struct memory_access *sampled,
			    int64_t step, struct sibling siblings[MAX_SIBLINGS])
{
	size_t count = 0;

	for (const struct instruction *at = trace->first; at <= trace->last; at++) {
		if (at->flow == FLOW_CALL || count == MAX_SIBLINGS)
			return 0;
		if (!at->access_count || !share_registers(at->accesses, sampled))
			continue;

		int64_t offset = (at->accesses->displacement % step + step) % step;

		siblings[count++] = (struct sibling){ offset, offset + at->accesses->bytes };
	}
	qsort(siblings, count, sizeof(*siblings), compare_siblings);
	return count;
}

/* An unrolled loop repeats its accesses at equal distances within one step. */
static int64_t element_step(const struct sibling *siblings, size_t count, int64_t step)
{
	for (size_t each = 1; each < count; each++) {
		int64_t distance = siblings[each].offset - siblings->offset;
		bool repeats = count % each == 0 && distance * (int64_t)(count / each) == step;

		for (size_t i = each; repeats && i < count; i++)
			repeats = siblings[i].offset - siblings[i - each].offset == distance;
		if (repeats)
			return distance;
	}
	return step;
}

static struct traversal measure_steps(const struct trace *trace,
				      const struct memory_access *sampled, int64_t step,
				      int64_t line_bytes)
{
	struct sibling siblings[MAX_SIBLINGS];
	size_t count = list_siblings(trace, sampled, step, siblings);
	int64_t used = 0, used_end = 0, fetched = 0, fetched_end = 0;

	for (const struct sibling *sibling = siblings; sibling < siblings + count; sibling++) {
		used += MAX(sibling->end - MAX(sibling->offset, used_end), 0);
		used_end = MAX(used_end, sibling->end);
		/* The last one may share a line with the first of the next step. */
		if (sibling->end > fetched_end &&
		    (!fetched || siblings->end + step - sibling->offset > line_bytes)) {
			fetched += line_bytes;
			fetched_end = sibling->offset + line_bytes;
		}
	}
	fetched = CLAMP(fetched, 1, step);
	return (struct traversal){ TRAVERSAL_STEP,
				   (MIN(used, fetched) * line_bytes + fetched - 1) / fetched,
				   element_step(siblings, count, step) };
}

struct traversal traversal_of(const struct function_code *function,
			      const struct instruction *instruction, uint32_t line_bytes)
{
	struct trace trace = { function, instruction, instruction };
	struct origin origin = {};

	if (!instruction->access_count || instruction->accesses->implicit || instruction->string)
		return (struct traversal){};
	for (int i = 0; i < MAX_LOOPS_TRIED && !origin.motion && widen(&trace); i++)
		origin = origin_of_address(&trace, instruction);
	if (!trace.loops) {
		trace.first -= MIN(instruction - function->instructions, MAX_LOOP_INSTRUCTIONS);
		origin = origin_of_address(&trace, instruction);
	}
	switch (origin.motion) {
	case MOTION_STEP:
		return origin.step ? measure_steps(&trace, instruction->accesses,
						   llabs(origin.step), line_bytes)
				   : (struct traversal){};
	case MOTION_STRIDE:
		return (struct traversal){ TRAVERSAL_STRIDE };
	case MOTION_COMPUTED:
		return (struct traversal){ TRAVERSAL_INDEX };
	case MOTION_POINTER:
		return (struct traversal){ origin.has_fixed_part ? TRAVERSAL_INDEX
								 : TRAVERSAL_POINTER };
	case MOTION_CHAIN:
		return (struct traversal){ TRAVERSAL_CHAIN };
	default:
		return (struct traversal){};
	}
}
