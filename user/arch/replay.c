#include "arch/replay.h"

#define MAX_HISTORY 32
#define FUEL 32

static bool same_step(const struct recipe_step *a, const struct recipe_step *b)
{
	return a->constant == b->constant && a->operation == b->operation && a->left == b->left &&
	       a->right == b->right && a->scale == b->scale && a->bytes == b->bytes &&
	       a->is_signed == b->is_signed;
}

/* Steps are shared from `first` on: within one way. */
int replay_step(struct replay *replay, struct recipe_step step, int left, int right)
{
	struct recipe *recipe = replay->recipe;
	int first = recipe->way_count ? recipe->ways[recipe->way_count - 1].end_step : 0;

	if (left == NO_SLOT || right == NO_SLOT)
		return NO_SLOT;
	step.left = left;
	step.right = right;
	for (int i = first; i < recipe->step_count; i++)
		if (same_step(&recipe->steps[i], &step))
			return RECIPE_SLOT_RESULTS + i;
	if (recipe->step_count == RECIPE_STEPS)
		return NO_SLOT;
	recipe->steps[recipe->step_count] = step;
	return RECIPE_SLOT_RESULTS + recipe->step_count++;
}

int replay_cut(struct replay *replay, int slot, int bytes, bool is_signed)
{
	if (bytes == 8)
		return slot;
	return replay_step(replay, (struct recipe_step){ .bytes = bytes, .is_signed = is_signed },
			   slot, RECIPE_SLOT_ZERO);
}

/* Whether the register has only stepped since the instruction of this age began, and how far. */
static bool has_only_stepped(const struct replay *replay, int age, uint8_t number,
			     int64_t *distance)
{
	*distance = 0;
	for (int i = 0; i <= age; i++) {
		const struct instruction *later = replay->history[i];

		if (!(later->writes & REGISTER_MASK(number)))
			continue;
		/* Of one that repeats, only the last step is known. */
		if (!later->step || later->stepped != number || (later->repeats && age))
			return false;
		*distance += later->step;
	}
	return !replay->upcoming && *distance;
}

int replay_address(struct replay *replay, int age, const struct memory_access *access,
		   struct recipe_step step)
{
	int64_t stepped;
	int base, index;

	if (access->scattered || access->segment == SEGMENT_OTHER)
		return NO_SLOT;
	if (access->narrow && (step.operation == RECIPE_LOAD || access->segment != SEGMENT_FLAT))
		return NO_SLOT;
	if (has_only_stepped(replay, age, access->base, &stepped)) {
		base = access->base;
	} else {
		base = replay_register(replay, age, access->base);
		stepped = 0;
	}
	index = replay_register(replay, age, access->index);
	if (access->index_form != INDEX_WHOLE)
		index = replay_cut(replay, index, 4, access->index_form == INDEX_SIGNED_32);
	if (access->segment == SEGMENT_THREAD && base == RECIPE_SLOT_ZERO)
		base = RECIPE_SLOT_THREAD;
	else if (access->segment == SEGMENT_THREAD)
		base = replay_step(replay, (struct recipe_step){ .scale = 1, .bytes = 8 }, base,
				   RECIPE_SLOT_THREAD);
	step.scale = access->scale;
	step.constant = (int64_t)((uint64_t)access->displacement - stepped -
				  (access->base == REGISTER_PC ? replay->ip : 0));
	if (access->narrow)
		step.bytes = MIN(step.bytes, 4);
	return replay_step(replay, step, base, index);
}

/* Whether memory may have changed since the instruction of this age read it. */
static bool stored_since(const struct replay *replay, int age, const struct memory_access *read)
{
	const struct arch_decoder *decoder = replay->function->decoder;

	for (int i = 0; i < age; i++) {
		const struct instruction *later = replay->history[i];
		const struct memory_access *store = &later->accesses[0];

		if (later->access_count == 0 ||
		    (store->op == OP_LOAD && !store->modifies && later->access_count == 1))
			continue;
		/* Two different slots of the stack frame are the one case that is sure. */
		if (store->base != read->base || store->implicit ||
		    (store->base != decoder->stack_pointer &&
		     store->base != decoder->frame_pointer) ||
		    store->index != REGISTER_NONE || read->index != REGISTER_NONE ||
		    (store->displacement < read->displacement + read->bytes &&
		     read->displacement < store->displacement + store->bytes))
			return true;
	}
	return false;
}

int replay_load(struct replay *replay, int age, const struct memory_access *access, bool is_signed)
{
	if (replay->upcoming || stored_since(replay, age, access))
		return NO_SLOT;
	return replay_address(replay, age, access,
			      (struct recipe_step){ .operation = RECIPE_LOAD,
						    .bytes = access->bytes,
						    .is_signed = is_signed });
}

static bool written_since(const struct replay *replay, int age, uint8_t number)
{
	for (; age >= 0; age--)
		if (replay->history[age]->writes & REGISTER_MASK(number))
			return true;
	return false;
}

/* The register that this instruction copied all of `number` into, if the copy is still there. */
static int surviving_copy(const struct replay *replay, int age, uint8_t number)
{
	const struct instruction *copy = replay->history[age];

	if (copy->copied != number || replay->upcoming)
		return NO_SLOT;
	for (int to = 0; to < replay->function->decoder->register_count; to++)
		if (copy->writes == REGISTER_MASK(to) && !written_since(replay, age - 1, to))
			return to;
	return NO_SLOT;
}

int replay_register(struct replay *replay, int age, uint8_t number)
{
	if (number >= REGISTER_PC)
		return number == REGISTER_PC ? RECIPE_SLOT_IP : RECIPE_SLOT_ZERO;
	if (!replay->upcoming && !written_since(replay, age, number))
		return number;
	if (--replay->fuel < 0)
		return NO_SLOT;
	for (int older = age + 1; older < replay->history_count; older++) {
		int copy = surviving_copy(replay, older, number);

		if (copy != NO_SLOT)
			return copy;
		if (replay->history[older]->writes & REGISTER_MASK(number))
			return replay->function->decoder->replay_write(replay, older, number);
	}
	return replay->upcoming ? number : NO_SLOT;
}

/* Goes back for as long as there is just one way in. */
static void recall_history(struct replay *replay, const struct instruction *instruction)
{
	while (instruction && instruction->flow != FLOW_CALL &&
	       replay->history_count < MAX_HISTORY) {
		size_t jump_count;
		const struct instruction *const *jumps =
			function_code_jumps_to(replay->function, instruction, &jump_count);
		const struct instruction *above =
			function_code_above(replay->function, instruction);

		replay->history[replay->history_count++] = instruction;
		if (jump_count + !!above != 1 || instruction == replay->function->instructions)
			return;
		instruction = above ?: jumps[0];
	}
}

static int emit_whole_address(struct replay *replay)
{
	const struct memory_access *access = replay->history[0]->accesses;
	uint8_t step_count = replay->recipe->step_count;
	uint8_t bytes = replay->function->decoder->address_bytes;
	/* The top bit below a tag tells the kernel's addresses from a process's. */
	struct recipe_step last = { .bytes = bytes, .is_signed = bytes < 8 && !access->narrow };
	int slot = replay_address(replay, 0, access, last);

	/* Equal recipes must have equal bytes. */
	while (slot == NO_SLOT && replay->recipe->step_count > step_count)
		replay->recipe->steps[--replay->recipe->step_count] = (struct recipe_step){};
	return slot;
}

int replay_past(struct recipe *recipe, const struct function_code *function,
		const struct instruction *instruction, uint64_t ip)
{
	const struct instruction *history[MAX_HISTORY];
	struct replay replay = { recipe, function, ip, history, .fuel = FUEL };

	recall_history(&replay, instruction);
	return replay.history_count ? emit_whole_address(&replay) : NO_SLOT;
}

int replay_upcoming(struct recipe *recipe, const struct function_code *function,
		    const struct instruction **path, int length, uint64_t ip)
{
	struct replay replay = {
		recipe, function, ip, path, length, .upcoming = true, .fuel = FUEL
	};

	return length ? emit_whole_address(&replay) : NO_SLOT;
}
