#include "arch/blame.h"

#include "arch/replay.h"

/* The search for a load's next turn looks at this many instructions. */
#define MAX_LOOP 96

_Static_assert(NO_CONDITION == RECIPE_ALWAYS, "a branch without a condition always fits");

struct blame {
	const struct function_code *function;
	const struct instruction *sampled;
	struct recipe recipe;
	bool overflowed; /* there are more ways than a recipe holds */
};

/* Whether `other` follows a link as `load` does, be it `left` instead of `right`. */
static bool follows_link_alike(const struct instruction *other, const struct instruction *load)
{
	const struct memory_access *a = &other->accesses[0], *b = &load->accesses[0];

	return other->access_count == 1 && other->writes == load->writes && a->base == b->base &&
	       a->index == b->index && a->scale == b->scale && a->bytes == b->bytes &&
	       other->writes & access_registers(b);
}

/*
 * Fills `turn` with the shortest way from the load round to itself, latest first, and returns its
 * length or 0. Other loads like this one are left out, as any node of a list will do.
 */
static int find_next_turn(const struct function_code *function, const struct instruction *load,
			  const struct instruction *turn[MAX_LOOP])
{
	const struct instruction *reached[MAX_LOOP] = { load };
	int came_from[MAX_LOOP], count = 1, length = 0;

	for (int i = 0; i < count; i++) {
		const struct instruction *at = reached[i];
		bool jumps = at->flow == FLOW_BRANCH || at->flow == FLOW_JUMP;
		const struct instruction *next[] = {
			instruction_runs_on(at)
				? function_code_at(function, at->address + at->length)
				: NULL,
			jumps ? function_code_at(function, at->target) : NULL,
		};

		if (next[0] == load || next[1] == load) {
			for (turn[length++] = load; i > 0; i = came_from[i])
				if (!follows_link_alike(reached[i], load))
					turn[length++] = reached[i];
			return length;
		}
		for (size_t n = 0; n < G_N_ELEMENTS(next); n++) {
			int known = 0;

			while (known < count && reached[known] != next[n])
				known++;
			if (next[n] && known == count && count < MAX_LOOP) {
				came_from[count] = i;
				reached[count++] = next[n];
			}
		}
	}
	return 0;
}

static void find_address(struct blame *blame, const struct instruction *culprit,
			 struct recipe_way *way)
{
	uint64_t ip = blame->sampled->address;
	const struct instruction *turn[MAX_LOOP] = { culprit };
	int slot = culprit == blame->sampled
			   ? replay_upcoming(&blame->recipe, blame->function, turn, 1, ip)
			   : replay_past(&blame->recipe, blame->function, culprit, ip);

	way->address = RECIPE_ADDRESS_EXACT;
	if (slot < 0) {
		int length = find_next_turn(blame->function, culprit, turn);

		slot = replay_upcoming(&blame->recipe, blame->function, turn, length, ip);
		way->address = RECIPE_ADDRESS_NEXT_NODE;
	}
	if (slot < 0)
		way->address = RECIPE_ADDRESS_LOST;
	else
		way->slot = slot;
}

static bool can_wait(const struct instruction *instruction)
{
	return instruction && instruction->access_count && instruction->flow == FLOW_NEXT;
}

static bool may_be_abandoned(const struct blame *blame)
{
	return blame->function->decoder->abandons_accesses && can_wait(blame->sampled);
}

/* `culprit` is the last instruction on this way that can have waited, or NULL. */
static void add_way(struct blame *blame, const struct instruction *culprit, uint8_t condition,
		    uint8_t tested)
{
	struct recipe *recipe = &blame->recipe;
	struct recipe_way way = { .condition = condition,
				  .tested = tested,
				  .op = OP_NONE,
				  .first_step = recipe->step_count };

	if (recipe->way_count == RECIPE_WAYS) {
		blame->overflowed = true;
		return;
	}
	if (!can_wait(culprit) && may_be_abandoned(blame))
		culprit = blame->sampled;
	if (can_wait(culprit)) {
		way.distance = (int32_t)(culprit->address - blame->sampled->address);
		way.op = culprit->accesses[0].op;
		way.flags = culprit->accesses[0].locked ? ACCESS_LOCKED : 0;
		if (culprit != blame->sampled && may_be_abandoned(blame))
			way.flags |= ACCESS_DOUBTFUL;
		find_address(blame, culprit, &way);
	}
	way.end_step = recipe->step_count;
	recipe->ways[recipe->way_count++] = way;
}

/* Intel's cores retire a compare and its branch as one, and no interrupt comes between them. */
static const struct instruction *fused_with(const struct function_code *function,
					    const struct instruction *branch)
{
	const struct instruction *above = function_code_above(function, branch);

	return branch->condition != NO_CONDITION && above && above->fuses ? above : NULL;
}

static void add_fall_through(struct blame *blame)
{
	const struct instruction *above = function_code_above(blame->function, blame->sampled);

	if (above && above->condition != NO_CONDITION)
		add_way(blame, fused_with(blame->function, above), above->condition ^ 1,
			above->tested);
	else if (above)
		add_way(blame, above, RECIPE_ALWAYS, 0);
}

/* A loop's back edge is taken more often than its entry; a compare with memory, when it stalls. */
static bool is_likelier_than_fall_through(const struct blame *blame, const struct instruction *jump)
{
	const struct instruction *compare = fused_with(blame->function, jump);
	const struct instruction *above = function_code_above(blame->function, blame->sampled);

	if (above && above->access_count && jump->condition == NO_CONDITION)
		return false;
	return jump >= blame->sampled ||
	       (compare && compare->access_count && !(above && above->access_count));
}

static void add_jumps(struct blame *blame, bool likelier)
{
	size_t count;
	const struct instruction *const *jumps =
		function_code_jumps_to(blame->function, blame->sampled, &count);
	/* An access just above keeps the last place, however many loops start after it. */
	bool keeps_place =
		likelier && can_wait(function_code_above(blame->function, blame->sampled));

	for (size_t i = 0; i < count && !blame->overflowed; i++) {
		if (is_likelier_than_fall_through(blame, jumps[i]) != likelier)
			continue;
		if (keeps_place && blame->recipe.way_count == RECIPE_WAYS - 1)
			blame->overflowed = true;
		else
			add_way(blame, fused_with(blame->function, jumps[i]), jumps[i]->condition,
				jumps[i]->tested);
	}
}

struct recipe blame_sample(const struct function_code *function, const struct instruction *sampled)
{
	struct blame blame = { .function = function, .sampled = sampled };

	if ((sampled->string && sampled->repeats) ||
	    (may_be_abandoned(&blame) && !can_wait(function_code_above(function, sampled)))) {
		add_way(&blame, sampled, RECIPE_ALWAYS, 0);
		return blame.recipe;
	}
	add_jumps(&blame, true);
	add_fall_through(&blame);
	add_jumps(&blame, false);
	for (int i = 0; i < blame.recipe.way_count; i++)
		if (blame.overflowed || sampled == function->instructions)
			blame.recipe.ways[i].flags |= ACCESS_DOUBTFUL;
	return blame.recipe;
}
