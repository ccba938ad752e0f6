#include "symbol/skid.h"

#include "arch/arch.h"
#include "elf/symbols.h"
#include "profile/python/interpreter.h"
#include "unwind/bounds.h"

/* How many calls, and how much code after a return, a skid is taken to cover at most. */
#define MAX_SKID_CALLS 4
#define MAX_SKID_BYTES 256

/* From its symbol or, in a stripped file, from its unwind data. */
static bool function_start(const struct location *location, uint64_t *start)
{
	struct binary *binary = location->module->binary;
	struct symbol function;
	uint64_t end;

	if (!binary)
		return false;
	if (!binary_function_at(binary, location->address, &function))
		return unwind_function_bounds(binary, location->address, start, &end);
	*start = function.start;
	return true;
}

bool locations_share_function(const struct location *precise, const struct location *later)
{
	uint64_t precise_start, later_start;

	if (precise->module != later->module)
		return false;
	if (precise->line_count && later->line_count)
		return precise->lines[precise->line_count - 1].function ==
		       later->lines[later->line_count - 1].function;
	return function_start(precise, &precise_start) && function_start(later, &later_start) &&
	       precise_start == later_start;
}

/* Whether a direct call to the callee's function comes shortly before the location. */
static bool follows_call_to(const struct location *location, const struct location *callee)
{
	uint64_t caller_start, callee_start;
	uint8_t code[MAX_SKID_BYTES];

	if (location->module != callee->module || !function_start(location, &caller_start) ||
	    !function_start(callee, &callee_start))
		return false;

	size_t size = MIN(location->address - caller_start, sizeof(code));
	const struct arch_decoder *decoder = binary_arch(location->module->binary)->decoder;

	return decoder &&
	       binary_read(location->module->binary, location->offset - size, code, size) &&
	       decoder->has_call_to(code, size, location->address - size, callee_start);
}

/* The leaf's stack, or NULL if its callers are not known. */
static const struct stack *join(struct profile *profile, const struct stack *stack)
{
	const struct location *leaf = stack->location;
	const struct stack *interrupt = stack->caller, *frame = interrupt;

	for (int calls = 0; frame && calls <= MAX_SKID_CALLS; calls++, frame = frame->caller) {
		if (locations_share_function(leaf, frame->location))
			return profile_stack(profile, frame->caller, leaf);
		if (interpreter_loop_runs(leaf, frame->location))
			return profile_stack(profile, frame, leaf);
	}
	return interrupt && follows_call_to(interrupt->location, leaf) ? stack : NULL;
}

static bool resolve_key(struct sample_key *key, void *context)
{
	struct profile *profile = context;
	/* The key is the first member of its sample. */
	uint64_t samples = ((const struct sample *)key)->values.samples;

	if (!(key->flags & ACCESS_SKIDDED))
		return true;
	key->flags &= ~ACCESS_SKIDDED;
	if (!key->stack)
		return true;

	const struct stack *joined = join(profile, key->stack);

	key->stack = joined ? joined : profile_stack(profile, NULL, key->stack->location);
	if (!joined && !key->truncated) {
		key->truncated = true;
		profile->accounting.complete -= samples;
		tally_add(profile->accounting.incomplete, "skid", samples);
	}
	return true;
}

void skid_resolve(struct profile *profile)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		if (profile_sample(profile, i)->key.flags & ACCESS_SKIDDED) {
			profile_rekey(profile, resolve_key, profile);
			return;
		}
	}
}
