/* Takes the input as a function, and holds each instruction's recipe to what BPF relies on. */
#include "arch/blame.h"
#include "arch/x86_64/decoder.h"

#define START 0x401000

static void check_way(const struct function_code *function, const struct instruction *sampled,
		      const struct recipe *recipe, const struct recipe_way *way)
{
	uint64_t slots[RECIPE_SLOTS] = { 1, -1UL, 1UL << 63 };

	g_assert(way->first_step <= way->end_step && way->end_step <= recipe->step_count);
	g_assert(function_code_at(function, sampled->address + way->distance));
	for (int i = way->first_step; i < way->end_step; i++) {
		const struct recipe_step *step = &recipe->steps[i];

		g_assert(MAX(step->left, step->right) < RECIPE_SLOT_RESULTS + i);
		g_assert(step->bytes >= 1 && step->bytes <= 8);
		slots[RECIPE_SLOT_RESULTS + i] = recipe_cut(step, recipe_compute(step, slots));
	}
	if (way->address != RECIPE_ADDRESS_LOST)
		g_assert(way->slot >= RECIPE_SLOT_RESULTS + way->first_step &&
			 way->slot < RECIPE_SLOT_RESULTS + way->end_step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(function_code) function =
		function_code_decode(arch_native()->decoder, data, size, START);

	g_free(x86_disassemble(data, size, START));
	for (size_t i = 0; i < function->count; i++) {
		struct recipe recipe = blame_sample(function, &function->instructions[i]);

		g_assert(recipe.way_count <= RECIPE_WAYS && recipe.step_count <= RECIPE_STEPS);
		for (int way = 0; way < recipe.way_count; way++)
			check_way(function, &function->instructions[i], &recipe, &recipe.ways[way]);
	}

	uint64_t known = START + size / 2;
	g_autoptr(function_code) around =
		function_code_decode_around(function->decoder, data, size, START, known);

	/* What it holds leads up to the known instruction, and does not run across its start. */
	for (size_t i = 0; around && i < around->count; i++)
		g_assert(around->instructions[i].address >= known ||
			 around->instructions[i].address + around->instructions[i].length <= known);
	return 0;
}
