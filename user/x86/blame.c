#include "x86/blame.h"

#include "x86/replay.h"

/* The search for a load's next turn looks at this many instructions. */
#define MAX_LOOP 96

_Static_assert(X86_NO_CONDITION == RECIPE_ALWAYS, "a branch without a condition always fits");

struct blame {
	const struct x86_function *function;
	const struct x86_instruction *sampled;
	struct recipe recipe;
	bool overflowed; /* there are more ways than a recipe holds */
};

/* Whether `other` follows a link as `load` does, be it `left` instead of `right`. */
static bool follows_link_alike(const struct x86_instruction *other,
			       const struct x86_instruction *load)
{
	const struct x86_access *a = &other->accesses[0], *b = &load->accesses[0];

	return other->access_count == 1 && other->writes == load->writes && a->base == b->base &&
	       a->index == b->index && a->scale == b->scale && a->bytes == b->bytes &&
	       other->writes & x86_address_registers(b);
}

/*
 * Fills `turn` with the shortest way from the load round to itself, latest first, and returns its
 * length or 0. Other loads like this one are left out, as any node of a list will do.
 */
static int find_next_turn(const struct x86_function *function, const struct x86_instruction *load,
			  const struct x86_instruction *turn[MAX_LOOP])
{
	const struct x86_instruction *reached[MAX_LOOP] = { load };
	int came_from[MAX_LOOP], count = 1, length = 0;

	for (int i = 0; i < count; i++) {
		const struct x86_instruction *at = reached[i];
		bool jumps = at->flow == X86_FLOW_BRANCH || at->flow == X86_FLOW_JUMP;
		const struct x86_instruction *next[] = {
			x86_runs_on(at) ? x86_function_at(function, at->address + at->length)
					: NULL,
			jumps ? x86_function_at(function, at->target) : NULL,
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

static void find_address(struct blame *blame, const struct x86_instruction *culprit,
			 struct recipe_way *way)
{
	uint64_t ip = blame->sampled->address;
	const struct x86_instruction *turn[MAX_LOOP] = { culprit };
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

/* `culprit` is the last instruction on this way that can have waited, or NULL. */
static void add_way(struct blame *blame, const struct x86_instruction *culprit, uint8_t condition)
{
	struct recipe *recipe = &blame->recipe;
	struct recipe_way way = { .condition = condition,
				  .op = OP_NONE,
				  .first_step = recipe->step_count };

	if (recipe->way_count == RECIPE_WAYS) {
		blame->overflowed = true;
		return;
	}
	if (culprit && culprit->access_count && culprit->flow == X86_FLOW_NEXT) {
		way.distance = (int32_t)(culprit->address - blame->sampled->address);
		way.op = culprit->accesses[0].op;
		way.flags = culprit->accesses[0].locked ? ACCESS_LOCKED : 0;
		find_address(blame, culprit, &way);
	}
	way.end_step = recipe->step_count;
	recipe->ways[recipe->way_count++] = way;
}

/* Intel's cores retire a compare and its branch as one, and no interrupt comes between them. */
static const struct x86_instruction *fused_with(const struct x86_function *function,
						const struct x86_instruction *branch)
{
	const struct x86_instruction *above = x86_function_above(function, branch);

	return branch->condition != X86_NO_CONDITION && above && above->fuses ? above : NULL;
}

static void add_fall_through(struct blame *blame)
{
	const struct x86_instruction *above = x86_function_above(blame->function, blame->sampled);

	if (above && above->condition != X86_NO_CONDITION)
		add_way(blame, fused_with(blame->function, above), above->condition ^ 1);
	else if (above)
		add_way(blame, above, RECIPE_ALWAYS);
}

/* A loop's back edge is taken more often than its entry; a compare with memory, when it stalls. */
static bool is_likelier_than_fall_through(const struct blame *blame,
					  const struct x86_instruction *jump)
{
	const struct x86_instruction *compare = fused_with(blame->function, jump);
	const struct x86_instruction *above = x86_function_above(blame->function, blame->sampled);

	if (above && above->access_count && jump->condition == X86_NO_CONDITION)
		return false;
	return jump >= blame->sampled ||
	       (compare && compare->access_count && !(above && above->access_count));
}

static void add_jumps(struct blame *blame, bool likelier)
{
	size_t count;
	const struct x86_instruction *const *jumps =
		x86_function_jumps_to(blame->function, blame->sampled, &count);

	for (size_t i = 0; i < count && !blame->overflowed; i++)
		if (is_likelier_than_fall_through(blame, jumps[i]) == likelier)
			add_way(blame, fused_with(blame->function, jumps[i]), jumps[i]->condition);
}

struct recipe x86_blame(const struct x86_function *function, const struct x86_instruction *sampled)
{
	struct blame blame = { .function = function, .sampled = sampled };

	if (sampled->string && sampled->repeats) {
		add_way(&blame, sampled, RECIPE_ALWAYS);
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

bool recipe_has_access(const struct recipe *recipe)
{
	for (int i = 0; i < recipe->way_count; i++)
		if (recipe->ways[i].op != OP_NONE)
			return true;
	return false;
}
