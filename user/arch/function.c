#include "arch/function.h"

#include <stdlib.h>

static int compare_targets(const void *left, const void *right)
{
	const struct instruction *a = *(struct instruction *const *)left;
	const struct instruction *b = *(struct instruction *const *)right;

	return (a->target > b->target) - (a->target < b->target);
}

static void index_jumps(struct function_code *function)
{
	function->jumps = g_ptr_array_new();
	for (size_t i = 0; i < function->count; i++) {
		struct instruction *instruction = &function->instructions[i];

		if (instruction->target && instruction->flow != FLOW_CALL)
			g_ptr_array_add(function->jumps, instruction);
	}
	g_ptr_array_sort(function->jumps, compare_targets);
}

struct function_code *function_code_decode(const struct arch_decoder *decoder, const uint8_t *bytes,
					   size_t size, uint64_t address)
{
	struct function_code *function = g_new0(struct function_code, 1);
	GArray *instructions = g_array_new(false, false, sizeof(struct instruction));
	struct instruction next;

	if (size > FUNCTION_MAX_BYTES || address + size < address)
		size = 0;
	for (size_t at = 0;
	     at < size && decoder->decode(bytes + at, size - at, address + at, &next);
	     at += next.length)
		g_array_append_val(instructions, next);
	function->decoder = decoder;
	function->address = address;
	function->bytes = g_memdup2(bytes, size);
	function->size = size;
	function->count = instructions->len;
	function->instructions = (void *)g_array_free(instructions, false);
	index_jumps(function);
	return function;
}

/*
 * Decodes from each of the first offsets at once, one of which is right if the bytes are code. A
 * wrong one soon falls into step with that, or meets bytes that are no instruction. Sets `agreed`
 * to where just one is left. Returns `end` if that leads there, and else where the last one failed.
 */
static size_t find_agreement(const struct arch_decoder *decoder, const uint8_t *bytes, size_t first,
			     size_t end, size_t *agreed)
{
	uint32_t starts = (1U << INSTRUCTION_MAX_BYTES) - 1; /* bit N is for `at` + N */

	*agreed = end;
	for (size_t at = first; at < end; at++, starts >>= 1) {
		struct instruction next;

		if (starts == 1)
			*agreed = MIN(*agreed, at);
		if (starts & 1 && decoder->decode(bytes + at, end - at, 0, &next))
			starts |= 1U << next.length;
		if (starts == 1)
			return at;
	}
	return end;
}

struct function_code *function_code_decode_around(const struct arch_decoder *decoder,
						  const uint8_t *bytes, size_t size,
						  uint64_t address, uint64_t known)
{
	size_t end = known - address, agreed = end, reached;

	if (end >= size)
		return NULL;
	if (decoder->instruction_bytes)
		agreed = end % decoder->instruction_bytes;
	for (size_t first = 0;
	     !decoder->instruction_bytes &&
	     (reached = find_agreement(decoder, bytes, first, end, &agreed)) < end;)
		first = reached + 1;
	if (agreed == end)
		return NULL;
	return function_code_decode(decoder, bytes + agreed, size - agreed, address + agreed);
}

void function_code_destroy(struct function_code *function)
{
	if (!function)
		return;
	g_ptr_array_unref(function->jumps);
	g_free(function->instructions);
	g_free(function->bytes);
	g_free(function);
}

static int compare_address(const void *key, const void *element)
{
	uint64_t wanted = *(const uint64_t *)key;
	uint64_t found = ((const struct instruction *)element)->address;

	return (wanted > found) - (wanted < found);
}

const struct instruction *function_code_at(const struct function_code *function, uint64_t address)
{
	if (!function->count)
		return NULL;
	return bsearch(&address, function->instructions, function->count,
		       sizeof(*function->instructions), compare_address);
}

/* How many jumps lead to addresses below this one. */
static size_t jumps_below(const struct function_code *function, uint64_t address)
{
	size_t low = 0, high = function->jumps->len;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct instruction *jump = function->jumps->pdata[middle];

		if (jump->target < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct instruction *const *function_code_jumps_to(const struct function_code *function,
							const struct instruction *target,
							size_t *count)
{
	size_t first = jumps_below(function, target->address);

	*count = jumps_below(function, target->address + 1) - first;
	return *count ? (const struct instruction *const *)&function->jumps->pdata[first] : NULL;
}

const struct instruction *function_code_above(const struct function_code *function,
					      const struct instruction *instruction)
{
	return instruction > function->instructions && instruction_runs_on(instruction - 1)
		       ? instruction - 1
		       : NULL;
}
