/*
 * A trial assumes a frame state at one address, and carries it along every branch. It is refuted if
 * two paths meet with different rules, or if a return leaves something on the stack. Trials start
 * at the targets of calls, and those stand unless refuted. Code that is left over gets a guess: a
 * function's start, or else a case of the last switch. A guess stands only with proof, such as a
 * return at the right height.
 *
 * A call may never return, so what follows it may be anything. A trial is therefore a tree of
 * stretches, each starting after a call in its parent, and one can be dropped without its parent.
 */
#include "unwind/follower.h"

/* The work for one whole function, for each of its instructions. */
#define DECODES_PER_INSTRUCTION 32

/* A cell for each byte. An instruction's first has the number of its rule, or 0. */
#define CELL_RULE 0x1fffU
#define CELL_INSIDE 0x2000U /* a later byte of an instruction that has a rule */
#define CELL_CALLED 0x4000U
#define CELL_SWITCH 0x8000U
#define CELL_TAKEN (CELL_RULE | CELL_INSIDE)
/* While on trial, the upper half is one more than the index of the stretch. */
#define CELL_TRIAL_SHIFT 16
#define CELL_SETTLED 0xffffU
/* In its place, on a trampoline's first byte. */
#define CELL_PLANTED 0xffff0000U

struct point {
	uint32_t at;
	struct frame_state state;
};

struct stretch {
	struct point start;
	uint32_t parent;
	uint32_t first_joined; /* the earliest stretch that it or a descendant runs into */
	uint32_t first_claim, claim_end;
	bool is_proven;
	bool is_doubtful; /* it looks like the start of another function */
	bool is_loose;	  /* its proof says nothing of its parent */
	bool is_kept;
};

struct claim {
	uint32_t at;
	uint8_t size;
};

struct follower {
	const struct frame_reader *reader;
	const struct bare_code *code;
	int64_t *budget;
	uint32_t *cells;
	GHashTable *rule_numbers;
	GArray *rules;
	GHashTable *never_returning; /* offsets of callees, which may lie outside the code */

	/* Of the running trial. */
	GArray *stretches, *claims, *branches;
	uint32_t current; /* the stretch being followed */
	bool calls_aligned, breaks_abi;
};

enum outcome {
	GO_ON,
	PATH_ENDS,
	REFUTED
};

static struct stretch *stretch_at(const struct follower *follower, size_t index)
{
	return &g_array_index(follower->stretches, struct stretch, index);
}

uint64_t follower_rule_at(const struct follower *follower, uint32_t at)
{
	return g_array_index(follower->rules, uint64_t, follower->cells[at] & CELL_RULE);
}

static bool is_entry(const struct follower *follower, const struct frame_state *state)
{
	return state->height == follower->reader->entry.height && !state->is_root &&
	       follower->reader->rule(state) != RULE_NONE;
}

static bool has_work(const struct follower *follower, uint32_t at)
{
	return *follower->budget > 0 && at < follower->code->size;
}

static bool decode(struct follower *follower, uint32_t at, struct outline *instruction,
		   struct frame_state *state)
{
	return --*follower->budget >= 0 &&
	       follower->reader->step(follower->code->bytes + at, follower->code->size - at,
				      follower->code->word_bytes, instruction, state);
}

/* 0 if there are too many rules. */
static size_t number_of(struct follower *follower, uint64_t rule)
{
	void *key = GSIZE_TO_POINTER(rule);
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(follower->rule_numbers, key));

	if (number || follower->rules->len > CELL_RULE)
		return number;
	number = follower->rules->len;
	g_array_append_val(follower->rules, rule);
	g_hash_table_insert(follower->rule_numbers, key, GSIZE_TO_POINTER(number));
	return number;
}

/* Gives the bytes a rule. False if one is taken, or if there are too many rules. */
static bool claim(struct follower *follower, uint32_t at, uint8_t size, uint64_t rule)
{
	for (int i = 0; i < size; i++)
		if (follower->cells[at + i] & CELL_TAKEN)
			return false;

	size_t number = number_of(follower, rule);

	if (!number)
		return false;
	follower->cells[at] |= number | MIN(follower->current + 1, 0xfffe) << CELL_TRIAL_SHIFT;
	for (int i = 1; i < size; i++)
		follower->cells[at + i] |= CELL_INSIDE;
	g_array_append_vals(follower->claims, &(struct claim){ at, size }, 1);
	return true;
}

static void mask_claims(struct follower *follower, size_t first, size_t end, uint32_t mask)
{
	for (size_t i = first; i < end; i++) {
		struct claim claim = g_array_index(follower->claims, struct claim, i);

		for (int byte = 0; byte < claim.size; byte++)
			follower->cells[claim.at + byte] &= mask;
	}
}

/* Leaving for other code is a tail call if the frame is gone. */
static void leave(const struct follower *follower, struct stretch *stretch,
		  const struct frame_state *state)
{
	stretch->is_proven |= is_entry(follower, state);
	stretch->is_doubtful |= !is_entry(follower, state) && !state->is_root;
}

static void branch(struct follower *follower, struct stretch *stretch, const struct point *from,
		   int64_t displacement)
{
	const struct bare_code *code = follower->code;
	uint64_t target = from->at + displacement, address = code->address + target;

	if (target < code->size)
		g_array_append_vals(follower->branches, &(struct point){ target, from->state }, 1);
	else if (address < code->gap_start || address >= code->gap_end)
		leave(follower, stretch, &from->state);
}

static void call(struct follower *follower, size_t index, const struct point *after,
		 const struct outline *instruction)
{
	struct stretch *stretch = stretch_at(follower, index);
	struct stretch next = { .start = *after, .parent = index };
	int32_t height = after->state.height, height_before = stretch->start.state.height;

	/* The ABI aligns the stack to 16 bytes at calls. */
	if (!after->state.is_root) {
		follower->calls_aligned |= !index &&
					   height_before == follower->reader->entry.height &&
					   height && height % 16 == 0;
		stretch->is_doubtful |= height && height_before && (height - height_before) % 16;
	}
	next.is_doubtful =
		instruction->has_target &&
		g_hash_table_contains(follower->never_returning,
				      GSIZE_TO_POINTER(after->at + instruction->displacement));
	next.is_loose = next.is_doubtful || (height % 16 && !after->state.is_root);
	if (follower->reader->rule(&after->state) != RULE_NONE)
		g_array_append_val(follower->stretches, next);
}

/* Takes one instruction, and moves the point past it. */
static enum outcome step(struct follower *follower, size_t index, struct point *point)
{
	struct stretch *stretch = stretch_at(follower, index);
	struct frame_state *state = &point->state;
	uint64_t rule = follower->reader->rule(state);
	uint32_t *cell = &follower->cells[point->at];
	struct outline instruction;

	if (*cell & CELL_RULE) {
		uint32_t owner = *cell >> CELL_TRIAL_SHIFT;

		if (rule != RULE_NONE && owner)
			stretch->first_joined = MIN(stretch->first_joined, owner - 1);
		stretch->is_proven |= rule != RULE_NONE && !owner;
		return follower_rule_at(follower, point->at) == rule ? PATH_ENDS : REFUTED;
	}
	if (*cell & CELL_CALLED && !is_entry(follower, state))
		return state->is_root ? PATH_ENDS : REFUTED;
	if (!decode(follower, point->at, &instruction, state) ||
	    !claim(follower, point->at, instruction.size, rule))
		return REFUTED;
	point->at += instruction.size;
	stretch->is_doubtful |= rule == RULE_NONE;
	follower->breaks_abi |= state->fp_slot == UNWIND_SLOT_LOST;

	switch (instruction.kind) {
	case INSTRUCTION_PLAIN:
	case INSTRUCTION_PADDING:
		return GO_ON;
	case INSTRUCTION_BRANCH:
	case INSTRUCTION_JUMP:
		branch(follower, stretch, point, instruction.displacement);
		return instruction.kind == INSTRUCTION_BRANCH ? GO_ON : PATH_ENDS;
	case INSTRUCTION_JUMP_BY_GOT:
		leave(follower, stretch, state);
		break;
	case INSTRUCTION_JUMP_COMPUTED:
		*cell |= CELL_SWITCH;
		break;
	case INSTRUCTION_CALL:
		call(follower, index, point, &instruction);
		break;
	case INSTRUCTION_RETURN:
		stretch->is_proven |= is_entry(follower, state);
		return is_entry(follower, state) || rule == RULE_NONE ? PATH_ENDS : REFUTED;
	case INSTRUCTION_TRAP:
		break;
	}
	return PATH_ENDS;
}

/* Whether only padding lies between a call and code that is known to be something else. */
static bool ends_function(struct follower *follower, struct stretch *stretch)
{
	const struct point *after = &stretch->start;
	struct outline instruction;

	for (uint32_t at = after->at; at < follower->code->size; at += instruction.size) {
		if (follower->cells[at] & CELL_RULE)
			return follower_rule_at(follower, at) !=
				       follower->reader->rule(&after->state) ||
			       follower->cells[at] & CELL_CALLED;
		if (follower->cells[at] & CELL_CALLED || !decode(follower, at, &instruction, NULL))
			return true;
		if (instruction.kind != INSTRUCTION_PADDING) {
			stretch->is_doubtful |=
				(follower->code->address + at) % 16 == 0 && at != after->at;
			stretch->is_loose |= stretch->is_doubtful;
			return false;
		}
	}
	return true;
}

static void follow_stretch(struct follower *follower, size_t index)
{
	size_t first_claim = follower->claims->len, stretch_count = follower->stretches->len;
	struct point point = stretch_at(follower, index)->start;
	enum outcome outcome = PATH_ENDS;
	struct stretch *stretch;

	follower->current = stretch_at(follower, index)->first_joined = index;
	g_array_set_size(follower->branches, 0);
	if (!index || !ends_function(follower, stretch_at(follower, index)))
		g_array_append_val(follower->branches, point);
	while (follower->branches->len && outcome != REFUTED) {
		point = g_array_index(follower->branches, struct point,
				      follower->branches->len - 1);
		g_array_set_size(follower->branches, follower->branches->len - 1);
		for (outcome = GO_ON; outcome == GO_ON && point.at < follower->code->size;)
			outcome = step(follower, index, &point);
	}
	stretch = stretch_at(follower, index);
	stretch->is_kept = outcome != REFUTED;
	if (outcome == REFUTED) {
		mask_claims(follower, first_claim, follower->claims->len, CELL_CALLED);
		g_array_set_size(follower->claims, first_claim);
		g_array_set_size(follower->stretches, stretch_count);
	}
	stretch->first_claim = first_claim;
	stretch->claim_end = follower->claims->len;
}

static bool run_trial(struct follower *follower, uint32_t at, struct frame_state state,
		      bool is_guess)
{
	struct stretch *first;

	g_array_set_size(follower->claims, 0);
	g_array_set_size(follower->stretches, 0);
	g_array_append_vals(follower->stretches, &(struct stretch){ .start = { at, state } }, 1);
	follower->calls_aligned = follower->breaks_abi = false;
	for (size_t i = 0; i < follower->stretches->len; i++)
		follow_stretch(follower, i);

	/* Proof for a stretch is proof for all that led to it. */
	for (size_t i = follower->stretches->len - 1; i > 0; i--) {
		struct stretch *stretch = stretch_at(follower, i);
		struct stretch *parent = stretch_at(follower, stretch->parent);

		if (stretch->is_kept && (stretch->first_joined < i || !stretch->is_loose)) {
			parent->is_proven |= stretch->is_proven;
			parent->first_joined = MIN(parent->first_joined, stretch->first_joined);
		}
	}
	first = stretch_at(follower, 0);
	first->is_kept &=
		!is_guess || first->is_proven || (follower->calls_aligned && !follower->breaks_abi);
	for (size_t i = 0; i < follower->stretches->len; i++) {
		struct stretch *stretch = stretch_at(follower, i);

		if (i)
			stretch->is_kept &= stretch_at(follower, stretch->parent)->is_kept &&
					    (stretch->is_proven || stretch->first_joined < i ||
					     !stretch->is_doubtful);
		mask_claims(follower, stretch->first_claim, stretch->claim_end,
			    stretch->is_kept ? CELL_SETTLED : CELL_CALLED);
	}
	return first->is_kept;
}

void follower_assume(struct follower *follower, uint32_t at, struct frame_state state)
{
	run_trial(follower, at, state, false);
}

void follower_claim_planted(struct follower *follower, const GArray *marks)
{
	for (guint i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);
		uint32_t at = mark->start - follower->code->address;

		if (mark->is_planted && claim(follower, at, mark->end - mark->start, mark->rule))
			follower->cells[at] = (follower->cells[at] & CELL_SETTLED) | CELL_PLANTED;
	}
}

/* A callee is taken never to return if another function follows a call of it. */
static void find_calls(struct follower *follower)
{
	struct site {
		uint64_t target;
		uint32_t next; /* the first instruction after the call that is not padding */
	} *site = NULL;
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));
	struct outline instruction;

	for (uint32_t at = 0; has_work(follower, at); at += instruction.size) {
		if (!decode(follower, at, &instruction, NULL))
			instruction = (struct outline){ .kind = INSTRUCTION_TRAP,
							.size = follower->reader->alignment };
		if (instruction.kind == INSTRUCTION_PADDING && site && site->next == at)
			site->next += instruction.size;
		if (instruction.kind != INSTRUCTION_CALL || !instruction.has_target)
			continue;
		g_array_set_size(sites, sites->len + 1);
		site = &g_array_index(sites, struct site, sites->len - 1);
		site->next = at + instruction.size;
		site->target = site->next + instruction.displacement;
		if (site->target < follower->code->size)
			follower->cells[site->target] |= CELL_CALLED;
	}
	for (size_t i = 0; i < sites->len; i++) {
		site = &g_array_index(sites, struct site, i);
		if (site->next < follower->code->size && follower->cells[site->next] & CELL_CALLED)
			g_hash_table_add(follower->never_returning, GSIZE_TO_POINTER(site->target));
	}
}

static bool guess(struct follower *follower, uint32_t at, const struct frame_state *last_switch)
{
	if (follower->cells[at] & CELL_CALLED)
		return false;
	if (run_trial(follower, at, follower->reader->entry, true))
		return true;
	return !is_entry(follower, last_switch) && !last_switch->is_root &&
	       run_trial(follower, at, *last_switch, true);
}

/* Tries each block of left-over code that execution cannot fall into. */
static void guess_the_rest(struct follower *follower)
{
	struct frame_state last_switch = follower->reader->entry;
	struct outline instruction;
	bool starts_block = true;

	for (uint32_t at = 0; has_work(follower, at); at += instruction.size) {
		if (follower->cells[at] & CELL_SWITCH)
			last_switch = follower->reader->state_of_rule(
				follower_rule_at(follower, at), follower->code->word_bytes);
		if (follower->cells[at] & CELL_TAKEN || !decode(follower, at, &instruction, NULL))
			instruction = (struct outline){ .kind = INSTRUCTION_TRAP,
							.size = follower->reader->alignment };

		enum instruction_kind kind = instruction.kind;

		if (starts_block && kind != INSTRUCTION_PADDING && kind != INSTRUCTION_TRAP &&
		    guess(follower, at, &last_switch))
			instruction.size = 0;
		else
			starts_block = kind != INSTRUCTION_PLAIN && kind != INSTRUCTION_BRANCH &&
				       kind != INSTRUCTION_CALL;
	}
}

static struct follower *follower_new(const struct frame_reader *reader,
				     const struct bare_code *code, int64_t *budget)
{
	struct follower follower = {
		.reader = reader,
		.code = code,
		.budget = budget,
		.cells = g_new0(uint32_t, code->size + 1),
		.rule_numbers = g_hash_table_new(NULL, NULL),
		.rules = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), 1),
		.never_returning = g_hash_table_new(NULL, NULL),
		.stretches = g_array_new(false, false, sizeof(struct stretch)),
		.claims = g_array_new(false, false, sizeof(struct claim)),
		.branches = g_array_new(false, false, sizeof(struct point)),
	};

	follower.cells[0] = code->starts_function ? CELL_CALLED : 0;
	return g_memdup2(&follower, sizeof(follower));
}

struct follower *follower_create(const struct frame_reader *reader, const struct bare_code *code,
				 int64_t *budget)
{
	struct follower *follower = follower_new(reader, code, budget);

	find_calls(follower);
	return follower;
}

void follower_destroy(struct follower *follower)
{
	g_free(follower->cells);
	g_hash_table_unref(follower->rule_numbers);
	g_array_unref(follower->rules);
	g_hash_table_unref(follower->never_returning);
	g_array_unref(follower->stretches);
	g_array_unref(follower->claims);
	g_array_unref(follower->branches);
	g_free(follower);
}

void follower_follow_rest(struct follower *follower)
{
	const struct bare_code *code = follower->code;

	/* A library may name any function as its entry point; then a return refutes this. */
	if (code->entry_point - code->address < code->size)
		follower_assume(
			follower, code->entry_point - code->address,
			(struct frame_state){ .is_root = true, .word_bytes = code->word_bytes });
	for (uint32_t at = 0; at < code->size; at++)
		if (follower->cells[at] == CELL_CALLED)
			follower_assume(follower, at, follower->reader->entry);
	guess_the_rest(follower);
}

void follower_set_rule(struct follower *follower, uint32_t at, uint64_t rule)
{
	follower->cells[at] = (follower->cells[at] & ~CELL_RULE) | number_of(follower, rule);
}

void follower_write_rows(const struct follower *follower, struct rows *rows)
{
	const struct bare_code *code = follower->code;
	const struct frame_reader *reader = follower->reader;
	uint64_t planted = rule_of_kind(reader->rule(&reader->entry), UNWIND_PLANTED);

	for (uint32_t at = 0; at < code->size; at += reader->alignment) {
		if ((follower->cells[at] & CELL_PLANTED) == CELL_PLANTED)
			rows_add(rows, code->address + at - 1, planted);
		if (!(follower->cells[at] & CELL_INSIDE))
			rows_add(rows, code->address + at,
				 follower_rule_at(follower, at) ?: code->body_rule);
	}
}

struct frame_base *follower_frame_bases(const struct frame_reader *reader,
					const struct function_code *function)
{
	uint64_t end = function->address + function->size;
	struct bare_code code = { function->bytes,
				  function->size,
				  function->address,
				  function->address,
				  end,
				  .entry_point = end,
				  .word_bytes = reader->entry.word_bytes,
				  .starts_function = true };
	struct frame_base *bases = g_new0(struct frame_base, function->count);
	int64_t budget = DECODES_PER_INSTRUCTION * (int64_t)function->count;
	g_autoptr(follower) follower = follower_new(reader, &code, &budget);

	follower_follow_rest(follower);
	for (size_t i = 0; i < function->count; i++) {
		uint64_t rule = follower_rule_at(follower, function->instructions[i].address -
								   function->address);

		if (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET)
			bases[i] = (struct frame_base){ UNWIND_ROW_BASE(rule),
							UNWIND_ROW_OFFSET(rule) };
	}
	return bases;
}
