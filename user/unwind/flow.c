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
#include "unwind/flow.h"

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

struct flow {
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

static struct stretch *stretch_at(const struct flow *flow, size_t index)
{
	return &g_array_index(flow->stretches, struct stretch, index);
}

uint64_t flow_rule_at(const struct flow *flow, uint32_t at)
{
	return g_array_index(flow->rules, uint64_t, flow->cells[at] & CELL_RULE);
}

static bool is_entry(const struct flow *flow, const struct frame_state *state)
{
	return state->height == flow->reader->entry.height && !state->is_root &&
	       flow->reader->rule(state) != RULE_NONE;
}

static bool has_work(const struct flow *flow, uint32_t at)
{
	return *flow->budget > 0 && at < flow->code->size;
}

static bool decode(struct flow *flow, uint32_t at, struct outline *instruction,
		   struct frame_state *state)
{
	return --*flow->budget >= 0 &&
	       flow->reader->step(flow->code->bytes + at, flow->code->size - at,
				  flow->code->word_bytes, instruction, state);
}

/* 0 if there are too many rules. */
static size_t number_of(struct flow *flow, uint64_t rule)
{
	void *key = GSIZE_TO_POINTER(rule);
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(flow->rule_numbers, key));

	if (number || flow->rules->len > CELL_RULE)
		return number;
	number = flow->rules->len;
	g_array_append_val(flow->rules, rule);
	g_hash_table_insert(flow->rule_numbers, key, GSIZE_TO_POINTER(number));
	return number;
}

/* Gives the bytes a rule. False if one is taken, or if there are too many rules. */
static bool claim(struct flow *flow, uint32_t at, uint8_t size, uint64_t rule)
{
	for (int i = 0; i < size; i++)
		if (flow->cells[at + i] & CELL_TAKEN)
			return false;

	size_t number = number_of(flow, rule);

	if (!number)
		return false;
	flow->cells[at] |= number | MIN(flow->current + 1, 0xfffe) << CELL_TRIAL_SHIFT;
	for (int i = 1; i < size; i++)
		flow->cells[at + i] |= CELL_INSIDE;
	g_array_append_vals(flow->claims, &(struct claim){ at, size }, 1);
	return true;
}

static void mask_claims(struct flow *flow, size_t first, size_t end, uint32_t mask)
{
	for (size_t i = first; i < end; i++) {
		struct claim claim = g_array_index(flow->claims, struct claim, i);

		for (int byte = 0; byte < claim.size; byte++)
			flow->cells[claim.at + byte] &= mask;
	}
}

/* Leaving for other code is a tail call if the frame is gone. */
static void leave(const struct flow *flow, struct stretch *stretch, const struct frame_state *state)
{
	stretch->is_proven |= is_entry(flow, state);
	stretch->is_doubtful |= !is_entry(flow, state) && !state->is_root;
}

static void branch(struct flow *flow, struct stretch *stretch, const struct point *from,
		   int64_t displacement)
{
	const struct bare_code *code = flow->code;
	uint64_t target = from->at + displacement, address = code->address + target;

	if (target < code->size)
		g_array_append_vals(flow->branches, &(struct point){ target, from->state }, 1);
	else if (address < code->gap_start || address >= code->gap_end)
		leave(flow, stretch, &from->state);
}

static void call(struct flow *flow, size_t index, const struct point *after,
		 const struct outline *instruction)
{
	struct stretch *stretch = stretch_at(flow, index);
	struct stretch next = { .start = *after, .parent = index };
	int32_t height = after->state.height, height_before = stretch->start.state.height;

	/* The ABI aligns the stack to 16 bytes at calls. */
	if (!after->state.is_root) {
		flow->calls_aligned |= !index && height_before == flow->reader->entry.height &&
				       height && height % 16 == 0;
		stretch->is_doubtful |= height && height_before && (height - height_before) % 16;
	}
	next.is_doubtful =
		instruction->has_target &&
		g_hash_table_contains(flow->never_returning,
				      GSIZE_TO_POINTER(after->at + instruction->displacement));
	next.is_loose = next.is_doubtful || (height % 16 && !after->state.is_root);
	if (flow->reader->rule(&after->state) != RULE_NONE)
		g_array_append_val(flow->stretches, next);
}

/* Takes one instruction, and moves the point past it. */
static enum outcome step(struct flow *flow, size_t index, struct point *point)
{
	struct stretch *stretch = stretch_at(flow, index);
	struct frame_state *state = &point->state;
	uint64_t rule = flow->reader->rule(state);
	uint32_t *cell = &flow->cells[point->at];
	struct outline instruction;

	if (*cell & CELL_RULE) {
		uint32_t owner = *cell >> CELL_TRIAL_SHIFT;

		if (rule != RULE_NONE && owner)
			stretch->first_joined = MIN(stretch->first_joined, owner - 1);
		stretch->is_proven |= rule != RULE_NONE && !owner;
		return flow_rule_at(flow, point->at) == rule ? PATH_ENDS : REFUTED;
	}
	if (*cell & CELL_CALLED && !is_entry(flow, state))
		return state->is_root ? PATH_ENDS : REFUTED;
	if (!decode(flow, point->at, &instruction, state) ||
	    !claim(flow, point->at, instruction.size, rule))
		return REFUTED;
	point->at += instruction.size;
	stretch->is_doubtful |= rule == RULE_NONE;
	flow->breaks_abi |= state->fp_slot == UNWIND_SLOT_LOST;

	switch (instruction.kind) {
	case INSTRUCTION_PLAIN:
	case INSTRUCTION_PADDING:
		return GO_ON;
	case INSTRUCTION_BRANCH:
	case INSTRUCTION_JUMP:
		branch(flow, stretch, point, instruction.displacement);
		return instruction.kind == INSTRUCTION_BRANCH ? GO_ON : PATH_ENDS;
	case INSTRUCTION_JUMP_BY_GOT:
		leave(flow, stretch, state);
		break;
	case INSTRUCTION_JUMP_COMPUTED:
		*cell |= CELL_SWITCH;
		break;
	case INSTRUCTION_CALL:
		call(flow, index, point, &instruction);
		break;
	case INSTRUCTION_RETURN:
		stretch->is_proven |= is_entry(flow, state);
		return is_entry(flow, state) || rule == RULE_NONE ? PATH_ENDS : REFUTED;
	case INSTRUCTION_TRAP:
		break;
	}
	return PATH_ENDS;
}

/* Whether only padding lies between a call and code that is known to be something else. */
static bool ends_function(struct flow *flow, struct stretch *stretch)
{
	const struct point *after = &stretch->start;
	struct outline instruction;

	for (uint32_t at = after->at; at < flow->code->size; at += instruction.size) {
		if (flow->cells[at] & CELL_RULE)
			return flow_rule_at(flow, at) != flow->reader->rule(&after->state) ||
			       flow->cells[at] & CELL_CALLED;
		if (flow->cells[at] & CELL_CALLED || !decode(flow, at, &instruction, NULL))
			return true;
		if (instruction.kind != INSTRUCTION_PADDING) {
			stretch->is_doubtful |=
				(flow->code->address + at) % 16 == 0 && at != after->at;
			stretch->is_loose |= stretch->is_doubtful;
			return false;
		}
	}
	return true;
}

static void follow_stretch(struct flow *flow, size_t index)
{
	size_t first_claim = flow->claims->len, stretch_count = flow->stretches->len;
	struct point point = stretch_at(flow, index)->start;
	enum outcome outcome = PATH_ENDS;
	struct stretch *stretch;

	flow->current = stretch_at(flow, index)->first_joined = index;
	g_array_set_size(flow->branches, 0);
	if (!index || !ends_function(flow, stretch_at(flow, index)))
		g_array_append_val(flow->branches, point);
	while (flow->branches->len && outcome != REFUTED) {
		point = g_array_index(flow->branches, struct point, flow->branches->len - 1);
		g_array_set_size(flow->branches, flow->branches->len - 1);
		for (outcome = GO_ON; outcome == GO_ON && point.at < flow->code->size;)
			outcome = step(flow, index, &point);
	}
	stretch = stretch_at(flow, index);
	stretch->is_kept = outcome != REFUTED;
	if (outcome == REFUTED) {
		mask_claims(flow, first_claim, flow->claims->len, CELL_CALLED);
		g_array_set_size(flow->claims, first_claim);
		g_array_set_size(flow->stretches, stretch_count);
	}
	stretch->first_claim = first_claim;
	stretch->claim_end = flow->claims->len;
}

static bool run_trial(struct flow *flow, uint32_t at, struct frame_state state, bool is_guess)
{
	struct stretch *first;

	g_array_set_size(flow->claims, 0);
	g_array_set_size(flow->stretches, 0);
	g_array_append_vals(flow->stretches, &(struct stretch){ .start = { at, state } }, 1);
	flow->calls_aligned = flow->breaks_abi = false;
	for (size_t i = 0; i < flow->stretches->len; i++)
		follow_stretch(flow, i);

	/* Proof for a stretch is proof for all that led to it. */
	for (size_t i = flow->stretches->len - 1; i > 0; i--) {
		struct stretch *stretch = stretch_at(flow, i);
		struct stretch *parent = stretch_at(flow, stretch->parent);

		if (stretch->is_kept && (stretch->first_joined < i || !stretch->is_loose)) {
			parent->is_proven |= stretch->is_proven;
			parent->first_joined = MIN(parent->first_joined, stretch->first_joined);
		}
	}
	first = stretch_at(flow, 0);
	first->is_kept &=
		!is_guess || first->is_proven || (flow->calls_aligned && !flow->breaks_abi);
	for (size_t i = 0; i < flow->stretches->len; i++) {
		struct stretch *stretch = stretch_at(flow, i);

		if (i)
			stretch->is_kept &= stretch_at(flow, stretch->parent)->is_kept &&
					    (stretch->is_proven || stretch->first_joined < i ||
					     !stretch->is_doubtful);
		mask_claims(flow, stretch->first_claim, stretch->claim_end,
			    stretch->is_kept ? CELL_SETTLED : CELL_CALLED);
	}
	return first->is_kept;
}

void flow_assume(struct flow *flow, uint32_t at, struct frame_state state)
{
	run_trial(flow, at, state, false);
}

void flow_claim_planted(struct flow *flow, const GArray *marks)
{
	for (guint i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);
		uint32_t at = mark->start - flow->code->address;

		if (mark->is_planted && claim(flow, at, mark->end - mark->start, mark->rule))
			flow->cells[at] = (flow->cells[at] & CELL_SETTLED) | CELL_PLANTED;
	}
}

/* A callee is taken never to return if another function follows a call of it. */
static void find_calls(struct flow *flow)
{
	struct site {
		uint64_t target;
		uint32_t next; /* the first instruction after the call that is not padding */
	} *site = NULL;
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));
	struct outline instruction;

	for (uint32_t at = 0; has_work(flow, at); at += instruction.size) {
		if (!decode(flow, at, &instruction, NULL))
			instruction = (struct outline){ .kind = INSTRUCTION_TRAP,
							.size = flow->reader->alignment };
		if (instruction.kind == INSTRUCTION_PADDING && site && site->next == at)
			site->next += instruction.size;
		if (instruction.kind != INSTRUCTION_CALL || !instruction.has_target)
			continue;
		g_array_set_size(sites, sites->len + 1);
		site = &g_array_index(sites, struct site, sites->len - 1);
		site->next = at + instruction.size;
		site->target = site->next + instruction.displacement;
		if (site->target < flow->code->size)
			flow->cells[site->target] |= CELL_CALLED;
	}
	for (size_t i = 0; i < sites->len; i++) {
		site = &g_array_index(sites, struct site, i);
		if (site->next < flow->code->size && flow->cells[site->next] & CELL_CALLED)
			g_hash_table_add(flow->never_returning, GSIZE_TO_POINTER(site->target));
	}
}

static bool guess(struct flow *flow, uint32_t at, const struct frame_state *last_switch)
{
	if (flow->cells[at] & CELL_CALLED)
		return false;
	if (run_trial(flow, at, flow->reader->entry, true))
		return true;
	return !is_entry(flow, last_switch) && !last_switch->is_root &&
	       run_trial(flow, at, *last_switch, true);
}

/* Tries each block of left-over code that execution cannot fall into. */
static void guess_the_rest(struct flow *flow)
{
	struct frame_state last_switch = flow->reader->entry;
	struct outline instruction;
	bool starts_block = true;

	for (uint32_t at = 0; has_work(flow, at); at += instruction.size) {
		if (flow->cells[at] & CELL_SWITCH)
			last_switch = flow->reader->state_of_rule(flow_rule_at(flow, at),
								  flow->code->word_bytes);
		if (flow->cells[at] & CELL_TAKEN || !decode(flow, at, &instruction, NULL))
			instruction = (struct outline){ .kind = INSTRUCTION_TRAP,
							.size = flow->reader->alignment };

		enum instruction_kind kind = instruction.kind;

		if (starts_block && kind != INSTRUCTION_PADDING && kind != INSTRUCTION_TRAP &&
		    guess(flow, at, &last_switch))
			instruction.size = 0;
		else
			starts_block = kind != INSTRUCTION_PLAIN && kind != INSTRUCTION_BRANCH &&
				       kind != INSTRUCTION_CALL;
	}
}

static struct flow *flow_new(const struct frame_reader *reader, const struct bare_code *code,
			     int64_t *budget)
{
	struct flow flow = {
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

	flow.cells[0] = code->starts_function ? CELL_CALLED : 0;
	return g_memdup2(&flow, sizeof(flow));
}

struct flow *flow_create(const struct frame_reader *reader, const struct bare_code *code,
			 int64_t *budget)
{
	struct flow *flow = flow_new(reader, code, budget);

	find_calls(flow);
	return flow;
}

void flow_destroy(struct flow *flow)
{
	g_free(flow->cells);
	g_hash_table_unref(flow->rule_numbers);
	g_array_unref(flow->rules);
	g_hash_table_unref(flow->never_returning);
	g_array_unref(flow->stretches);
	g_array_unref(flow->claims);
	g_array_unref(flow->branches);
	g_free(flow);
}

void flow_follow_rest(struct flow *flow)
{
	const struct bare_code *code = flow->code;

	/* A library may name any function as its entry point; then a return refutes this. */
	if (code->entry_point - code->address < code->size)
		flow_assume(
			flow, code->entry_point - code->address,
			(struct frame_state){ .is_root = true, .word_bytes = code->word_bytes });
	for (uint32_t at = 0; at < code->size; at++)
		if (flow->cells[at] == CELL_CALLED)
			flow_assume(flow, at, flow->reader->entry);
	guess_the_rest(flow);
}

void flow_set_rule(struct flow *flow, uint32_t at, uint64_t rule)
{
	flow->cells[at] = (flow->cells[at] & ~CELL_RULE) | number_of(flow, rule);
}

void flow_write_rows(const struct flow *flow, struct rows *rows)
{
	const struct bare_code *code = flow->code;
	const struct frame_reader *reader = flow->reader;
	uint64_t planted = rule_of_kind(reader->rule(&reader->entry), UNWIND_PLANTED);

	for (uint32_t at = 0; at < code->size; at += reader->alignment) {
		if ((flow->cells[at] & CELL_PLANTED) == CELL_PLANTED)
			rows_add(rows, code->address + at - 1, planted);
		if (!(flow->cells[at] & CELL_INSIDE))
			rows_add(rows, code->address + at,
				 flow_rule_at(flow, at) ?: code->body_rule);
	}
}

struct frame_base *flow_frame_bases(const struct frame_reader *reader,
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
	g_autoptr(flow) flow = flow_new(reader, &code, &budget);

	flow_follow_rest(flow);
	for (size_t i = 0; i < function->count; i++) {
		uint64_t rule =
			flow_rule_at(flow, function->instructions[i].address - function->address);

		if (UNWIND_ROW_KIND(rule) == UNWIND_OFFSET)
			bases[i] = (struct frame_base){ UNWIND_ROW_BASE(rule),
							UNWIND_ROW_OFFSET(rule) };
	}
	return bases;
}
