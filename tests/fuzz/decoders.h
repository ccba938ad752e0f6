/* Takes the input as a function, and holds each instruction's recipe to what BPF relies on. */
#pragma once

#include <elf.h>

#include "arch/blame.h"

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

static void check_moves(const struct function_code *function, const struct instruction *instruction)
{
	struct register_move moves[MAX_MOVES];
	size_t count = function->decoder->decode_moves(function, instruction, moves);

	g_assert(count <= MAX_MOVES);
	for (size_t i = 0; i < count; i++)
		g_assert(moves[i].target < function->decoder->register_count);
}

static int check_decoder(uint16_t machine, const uint8_t *data, size_t size)
{
	const struct arch_decoder *decoder = arch_of_elf(machine, 8)->decoder;
	g_autoptr(function_code) function = function_code_decode(decoder, data, size, START);

	g_free(decoder->disassemble(data, size, START));
	g_free(decoder->frame_bases(function));
	for (size_t i = 0; i < function->count; i++) {
		struct recipe recipe = blame_sample(function, &function->instructions[i]);

		check_moves(function, &function->instructions[i]);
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
