#include "estimate/recipes.h"

#include "arch/blame.h"

static struct recipe recipe_in_function(const struct function_code *function, uint64_t address)
{
	const struct instruction *sampled = function ? function_code_at(function, address) : NULL;

	return sampled ? blame_sample(function, sampled) : (struct recipe){ .is_unknown = true };
}

struct recipe recipe_in_file(struct code_store *store, uint32_t file_id, struct binary *binary,
			     uint64_t offset)
{
	uint64_t address;

	if (!binary_address_of(binary, offset, &address))
		return (struct recipe){ .is_unknown = true };
	return recipe_in_function(code_store_function_at(store, file_id, binary, address), address);
}

struct recipe recipe_in_message(const struct undecoded_message *message)
{
	const struct arch_decoder *decoder = arch_native()->decoder;
	uint64_t pc = message->slots[RECIPE_SLOT_IP];
	size_t first = CODE_BLOCKS / 2, end = CODE_BLOCKS / 2;

	while (first > 0 && message->blocks_read >> (first - 1) & 1)
		first--;
	while (end < CODE_BLOCKS && message->blocks_read >> end & 1)
		end++;

	g_autoptr(function_code) function =
		decoder ? function_code_decode_around(
				  decoder,
				  (const uint8_t *)message->code + first * CODE_BLOCK_BYTES,
				  (end - first) * CODE_BLOCK_BYTES,
				  (pc / CODE_BLOCK_BYTES - CODE_BLOCKS / 2 + first) *
					  CODE_BLOCK_BYTES,
				  pc)
			: NULL;

	return recipe_in_function(function, pc);
}

static uint64_t find_address(const struct recipe *recipe, const struct recipe_way *way,
			     const struct undecoded_message *message)
{
	uint64_t slots[RECIPE_SLOTS] = {};

	memcpy(slots, message->slots, sizeof(message->slots));
	for (int i = way->first_step; i < way->end_step; i++) {
		const struct recipe_step *step = &recipe->steps[i];

		if (step->operation == RECIPE_LOAD)
			return 0;
		slots[RECIPE_SLOT_RESULTS + i] = recipe_cut(step, recipe_compute(step, slots));
	}
	if (way->address == RECIPE_ADDRESS_LOST || !could_access(message->frame, slots[way->slot]))
		return 0;
	return slots[way->slot];
}

struct estimated_access recipe_follow(const struct recipe *recipe,
				      const struct undecoded_message *message)
{
	bool others;
	int chosen = recipe_choose_way(recipe, message->conditions_met, message->slots, &others);

	if (chosen < 0 || recipe->ways[chosen].op == OP_NONE)
		return (struct estimated_access){ .op = recipe->is_unknown ? OP_UNKNOWN : OP_NONE };

	const struct recipe_way *way = &recipe->ways[chosen];

	return (struct estimated_access){ find_address(recipe, way, message), way->distance,
					  recipe_way_flags(way, others), way->op };
}
