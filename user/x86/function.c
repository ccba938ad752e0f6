#include "x86/function.h"

#include <stdlib.h>

static int compare_targets(const void *left, const void *right)
{
	const struct x86_instruction *a = *(struct x86_instruction *const *)left;
	const struct x86_instruction *b = *(struct x86_instruction *const *)right;

	return (a->target > b->target) - (a->target < b->target);
}

static void index_jumps(struct x86_function *function)
{
	function->jumps = g_ptr_array_new();
	for (size_t i = 0; i < function->count; i++) {
		struct x86_instruction *instruction = &function->instructions[i];

		if (instruction->target && instruction->flow != X86_FLOW_CALL)
			g_ptr_array_add(function->jumps, instruction);
	}
	g_ptr_array_sort(function->jumps, compare_targets);
}

struct x86_function *x86_function_decode(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct x86_function *function = g_new0(struct x86_function, 1);
	GArray *instructions = g_array_new(false, false, sizeof(struct x86_instruction));
	struct x86_instruction next;

	if (size > X86_MAX_FUNCTION_BYTES || address + size < address)
		size = 0;
	for (size_t at = 0; at < size && x86_decode(bytes + at, size - at, address + at, &next);
	     at += next.length)
		g_array_append_val(instructions, next);
	function->address = address;
	function->bytes = g_memdup2(bytes, size);
	function->size = size;
	function->count = instructions->len;
	function->instructions = (void *)g_array_free(instructions, false);
	index_jumps(function);
	return function;
}

void x86_function_destroy(struct x86_function *function)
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
	uint64_t found = ((const struct x86_instruction *)element)->address;

	return (wanted > found) - (wanted < found);
}

const struct x86_instruction *x86_function_at(const struct x86_function *function, uint64_t address)
{
	if (!function->count)
		return NULL;
	return bsearch(&address, function->instructions, function->count,
		       sizeof(*function->instructions), compare_address);
}

/* How many jumps lead to addresses below this one. */
static size_t jumps_below(const struct x86_function *function, uint64_t address)
{
	size_t low = 0, high = function->jumps->len;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct x86_instruction *jump = function->jumps->pdata[middle];

		if (jump->target < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct x86_instruction *const *x86_function_jumps_to(const struct x86_function *function,
							   const struct x86_instruction *target,
							   size_t *count)
{
	size_t first = jumps_below(function, target->address);

	*count = jumps_below(function, target->address + 1) - first;
	return *count ? (const struct x86_instruction *const *)&function->jumps->pdata[first]
		      : NULL;
}

const struct x86_instruction *x86_function_above(const struct x86_function *function,
						 const struct x86_instruction *instruction)
{
	return instruction > function->instructions && x86_runs_on(instruction - 1)
		       ? instruction - 1
		       : NULL;
}
