/*
 * Thanks to the back chain, a rule needs only two facts: whether the function has a frame just now,
 * and where its return address is. The ABI fixes both at each return and at each call. So they are
 * carried backwards from there, which takes no knowledge of where functions start, or of where jump
 * tables lead. What remains, such as the way to a tail call, is filled in forwards.
 */
#include "arch/ppc64le/flow.h"

#include "arch/ppc64le/registers.h"
#include "arch/ppc64le/words.h"
#include "unwind/rows.h"

/* The state before an instruction: one of these, perhaps with FRAMED. */
enum {
	UNKNOWN,
	IN_LINK,
	IN_SLOT,
	/* These are set last, and are not carried. */
	ROOT,
	BELOW_SIGNAL_FRAME,
	AT_SIGNAL_FRAME,
	CLONED_IN_LINK,
	CLONED_IN_SLOT,

	IN_GPR = 32, /* plus its number */
	FRAMED = 64,
};

#define PLACE(state) ((state) & ~FRAMED)

/* Each takes the facts past one more branch against its direction. */
#define MAX_SWEEPS 8
#define WORDS_SWEPT_PER_DECODE 32
#define MAX_PROLOGUE_WORDS 64
#define MAX_START_WORDS 32
/* How many pushes of one word show that code follows an ABI of its own, as V8's builtins do. */
#define FOREIGN_PUSHES 16

/* The kernel leaves a frame for the handler's use below its own. */
#define HANDLER_FRAME_BYTES 128
#define CALL_CLONE 120
#define CALL_RT_SIGRETURN 172
#define CALL_CLONE3 435

/* bcl 20, 31, .+4 only puts an address into the link register. */
#define READ_PC 0x429f0005U
#define OR_OPCODE 444
#define LDX_OPCODE 21
#define MFSPR_OPCODE 339

struct flow {
	const uint8_t *bytes;
	uint32_t count;
	uint8_t *states;
};

/* 0, which is no instruction, outside the code. */
static uint32_t word_at(const struct flow *flow, uint32_t index)
{
	uint32_t word = 0;

	if (index < flow->count)
		memcpy(&word, flow->bytes + (size_t)index * POWER_BYTES, sizeof(word));
	return word;
}

static uint8_t state_at(const struct flow *flow, uint32_t index)
{
	return index < flow->count ? flow->states[index] : UNKNOWN;
}

/* The index that a direct jump leads to; one outside the code for any other instruction. */
static uint32_t target_of(uint32_t word, uint32_t index)
{
	if (word & 3)
		return UINT32_MAX;
	if (POWER_OPCODE(word) == POWER_OP_B)
		return index + POWER_JUMP_DISTANCE(word) / POWER_BYTES;
	return POWER_OPCODE(word) == POWER_OP_BC ? index + POWER_DISPLACEMENT(word) / POWER_BYTES
						 : UINT32_MAX;
}

/* scv, the newer system call, does too. */
static bool writes_link(uint32_t word)
{
	return power_is_call(word) || POWER_IS_MTLR(word) ||
	       (POWER_OPCODE(word) == POWER_OP_SC && word & 1);
}

static bool is_move(uint32_t word)
{
	return POWER_OPCODE(word) == POWER_OP_EXTENDED &&
	       POWER_EXTENDED_OPCODE(word) == OR_OPCODE && POWER_RT(word) == POWER_RB(word);
}

/* Knows the instructions that could give a register an address, or a constant. */
static bool writes_gpr(uint32_t word, uint32_t number)
{
	switch (POWER_OPCODE(word)) {
	case POWER_OP_ADDI:
	case POWER_OP_ADDIS:
	case POWER_OP_LD:
		return POWER_RT(word) == number;
	case POWER_OP_EXTENDED:
		if (POWER_EXTENDED_OPCODE(word) == OR_OPCODE)
			return POWER_RA(word) == number;
		return POWER_RT(word) == number && (POWER_EXTENDED_OPCODE(word) == LDX_OPCODE ||
						    POWER_EXTENDED_OPCODE(word) == MFSPR_OPCODE);
	default:
		return false;
	}
}

/* Whether it stores into the return slot. With a frame, the prologue tells where that is. */
static bool saves_return_address(const struct flow *flow, uint32_t index, bool is_framed)
{
	uint32_t word = word_at(flow, index);
	int frame_bytes = POWER_DISPLACEMENT(word) - POWER_RETURN_SLOT;

	if (!POWER_IS_STACK_STORE(word))
		return false;
	if (!is_framed)
		return !frame_bytes;
	for (uint32_t back = 1; !POWER_RT(word) && back <= MAX_PROLOGUE_WORDS; back++)
		if (POWER_IS_STDU_R1(word_at(flow, index - back)))
			return POWER_DISPLACEMENT(word_at(flow, index - back)) == -frame_bytes;
	return false;
}

/*
 * Most calls need a frame. But assembly calls its own helpers with the return address in a
 * register, and the helpers that save registers for a prologue also store r0 in the slot.
 */
static uint8_t before_call(const struct flow *flow, uint32_t index, uint8_t after)
{
	if (PLACE(after) >= IN_GPR)
		return after;
	if (after != IN_SLOT)
		return FRAMED | IN_SLOT;
	for (uint32_t back = 1; back <= MAX_PROLOGUE_WORDS; back++) {
		uint32_t word = word_at(flow, index - back);

		if (power_is_call(word) || saves_return_address(flow, index - back, false))
			break;
		if (POWER_IS_MFLR(word))
			return IN_GPR + POWER_RT(word);
	}
	return IN_SLOT;
}

/* For an instruction that leads only to the next. */
static uint8_t undo(const struct flow *flow, uint32_t index, uint8_t after)
{
	uint32_t word = word_at(flow, index);
	uint8_t place = PLACE(after), framed = after & FRAMED;

	if (!after)
		return UNKNOWN;
	/* Where another register has the back chain, this may be alloca, or a probe. */
	if (power_grows_stack(word))
		return framed && POWER_RT(word) == UNWIND_R1 ? place : UNKNOWN;
	if (power_shrinks_stack(word))
		return FRAMED | place;
	if (place == IN_LINK && writes_link(word))
		return POWER_IS_MTLR(word) ? framed | (IN_GPR + POWER_RT(word)) : UNKNOWN;
	if (place == IN_SLOT && saves_return_address(flow, index, framed))
		return framed | (IN_GPR + POWER_RT(word));
	if (place < IN_GPR || !writes_gpr(word, place - IN_GPR))
		return after;
	if (POWER_IS_MFLR(word))
		return framed | IN_LINK;
	if (is_move(word))
		return framed | (IN_GPR + POWER_RT(word));
	if (POWER_IS_STACK_LOAD(word) && (framed ? POWER_DISPLACEMENT(word) > POWER_RETURN_SLOT
						 : POWER_DISPLACEMENT(word) == POWER_RETURN_SLOT))
		return framed | IN_SLOT;
	return UNKNOWN;
}

static uint8_t state_from_successors(const struct flow *flow, uint32_t index)
{
	uint32_t word = word_at(flow, index);
	uint8_t next = power_falls_through(word) ? state_at(flow, index + 1) : UNKNOWN;

	if (word == READ_PC)
		return undo(flow, index, next);
	if (power_is_call(word))
		return before_call(flow, index, next);
	if (POWER_IS_TO_LINK(word))
		return IN_LINK;
	if (!power_is_branch(word))
		return undo(flow, index, next);

	uint8_t taken = state_at(flow, target_of(word, index));

	/* Both ways are valid. The slot is the one that a jump to a cold part may only assume. */
	return !next || PLACE(taken) == IN_LINK ? taken : next;
}

static bool sweep_backwards(struct flow *flow)
{
	bool changed = false;

	for (uint32_t i = flow->count; i-- > 0;) {
		if (!flow->states[i]) {
			flow->states[i] = state_from_successors(flow, i);
			changed |= flow->states[i];
		}
	}
	return changed;
}

static uint8_t state_after(const struct flow *flow, uint32_t index)
{
	uint32_t word = word_at(flow, index);
	uint8_t state = flow->states[index], place = PLACE(state), framed = state & FRAMED;

	if (power_grows_stack(word))
		return FRAMED | place;
	/* From another register, r1 may only be dropping an array of variable size. */
	if (power_shrinks_stack(word))
		return framed && POWER_RA(word) == UNWIND_R1 && !is_move(word) ? place : UNKNOWN;
	if (place == IN_LINK && writes_link(word))
		return UNKNOWN;
	if (place >= IN_GPR && writes_gpr(word, place - IN_GPR))
		return UNKNOWN;
	return state;
}

static bool fill(struct flow *flow, uint32_t index, uint8_t state)
{
	if (index >= flow->count || flow->states[index] || !state)
		return false;
	flow->states[index] = state;
	return true;
}

static bool sweep_forwards(struct flow *flow)
{
	bool changed = false;

	for (uint32_t i = 0; i < flow->count; i++) {
		uint32_t word = word_at(flow, i);
		uint8_t after = flow->states[i] ? state_after(flow, i) : UNKNOWN;

		changed |= power_falls_through(word) && fill(flow, i + 1, after);
		changed |= fill(flow, target_of(word, i), after);
	}
	return changed;
}

static void sweep(struct flow *flow, bool (*once)(struct flow *flow), int64_t *budget)
{
	bool changed = true;

	for (int i = 0; i < MAX_SWEEPS && changed; i++) {
		changed = once(flow);
		*budget -= flow->count / WORDS_SWEPT_PER_DECODE;
	}
}

/* A function that sets r2 from its own address, in r12. */
static bool is_global_entry(uint32_t word)
{
	return word >> 16 == POWER_WORD(POWER_OP_ADDIS, 2, 12, 0) >> 16;
}

/* A jump that follows a whole epilogue is a tail call. */
static void fill_tail_calls(struct flow *flow)
{
	bool has_restored = false, has_shrunk = false;

	for (uint32_t i = 0; i < flow->count; i++) {
		uint32_t word = word_at(flow, i);

		has_restored |= POWER_IS_MTLR(word);
		has_shrunk |= power_shrinks_stack(word);
		if (!power_is_branch(word))
			continue;
		if (has_restored && has_shrunk && !power_falls_through(word))
			fill(flow, i, IN_LINK);
		has_restored = has_shrunk = false;
	}
}

/* So is a jump through r12, as in a stub, unless it is known by now to be a jump table's. */
static void fill_stubs(struct flow *flow)
{
	bool has_r12 = false;

	for (uint32_t i = 0; i < flow->count; i++) {
		uint32_t word = word_at(flow, i);

		if (has_r12 && word == POWER_BCTR)
			fill(flow, i, IN_LINK);
		has_r12 = word == POWER_MTCTR_R12 || (has_r12 && !power_is_branch(word));
	}
}

/*
 * A row cannot have both the back chain and another register. But the place that the register was
 * loaded from is still valid.
 */
static void prefer_origins(struct flow *flow)
{
	for (uint32_t i = 1; i < flow->count; i++) {
		uint8_t origin = PLACE(flow->states[i - 1]);
		uint32_t word = word_at(flow, i - 1);

		if (PLACE(flow->states[i]) >= IN_GPR && power_falls_through(word) &&
		    (origin == IN_SLOT || (origin == IN_LINK && !writes_link(word))))
			flow->states[i] = (flow->states[i] & FRAMED) | origin;
	}
}

static void mark_entry_point(struct flow *flow, uint64_t first)
{
	for (uint64_t i = first; i < flow->count && i - first < MAX_START_WORDS; i++) {
		flow->states[i] = ROOT;
		if (power_is_branch(word_at(flow, i)))
			break;
	}
}

/* glibc's unwind data ends just before the system call. */
static void mark_clone(struct flow *flow)
{
	uint8_t state = CLONED_IN_LINK;

	if (word_at(flow, 0) != POWER_LI(0, CALL_CLONE) &&
	    word_at(flow, 0) != POWER_LI(0, CALL_CLONE3))
		return;
	for (uint32_t i = 0; i < MIN(flow->count, MAX_START_WORDS); i++) {
		if (power_is_call(word_at(flow, i)))
			break;
		flow->states[i] = state;
		if (saves_return_address(flow, i, false))
			state = CLONED_IN_SLOT;
		else if (POWER_IS_MTLR(word_at(flow, i)))
			state = CLONED_IN_LINK;
	}
}

/* The word before it calls the handler. While the kernel runs, the pc is the one after it. */
static void mark_signal_returns(struct flow *flow)
{
	for (uint32_t i = 1; i + 2 < flow->count; i++) {
		if (word_at(flow, i) != POWER_WORD(POWER_OP_ADDI, 1, 1, HANDLER_FRAME_BYTES) ||
		    word_at(flow, i + 1) != POWER_LI(0, CALL_RT_SIGRETURN) ||
		    word_at(flow, i + 2) != POWER_SC)
			continue;
		memset(&flow->states[i - 1], BELOW_SIGNAL_FRAME, 2);
		memset(&flow->states[i + 1], AT_SIGNAL_FRAME, MIN(3, flow->count - i - 1));
	}
}

static uint64_t rule_of(uint8_t state)
{
	const uint8_t slot = UNWIND_SLOT_BY_BASE + POWER_RETURN_SLOT / 8;

	switch (state) {
	case IN_LINK:
		return UNWIND_RULE(UNWIND_OFFSET, UNWIND_R1, 0, 0, UNWIND_SLOT_SAME);
	case IN_SLOT:
		return UNWIND_RULE(UNWIND_OFFSET, UNWIND_R1, 0, 0, slot);
	case FRAMED | IN_LINK:
		return UNWIND_RULE(UNWIND_DEREF, UNWIND_R1, 0, 0, UNWIND_SLOT_SAME);
	case FRAMED | IN_SLOT:
		return RULE_FRAME_POINTER;
	case IN_GPR ... IN_GPR + UNWIND_LR - 1:
		return UNWIND_RULE(UNWIND_IN_REGISTER, state - IN_GPR, 0, 0, UNWIND_SLOT_LOST);
	case ROOT:
		return RULE_ROOT;
	case BELOW_SIGNAL_FRAME:
		return UNWIND_RULE(UNWIND_SIGNAL, 0, HANDLER_FRAME_BYTES, 0, 0);
	case AT_SIGNAL_FRAME:
		return RULE_SIGNAL;
	case CLONED_IN_LINK:
		return UNWIND_RULE(UNWIND_CLONED, UNWIND_R1, 0, 0, UNWIND_SLOT_SAME);
	case CLONED_IN_SLOT:
		return UNWIND_RULE(UNWIND_CLONED, UNWIND_R1, 0, 0, slot);
	default:
		return RULE_NONE;
	}
}

static bool follows_the_abi(const struct flow *flow)
{
	int pushes = 0;

	for (uint32_t i = 0; i < flow->count; i++)
		pushes += POWER_IS_STDU_R1(word_at(flow, i)) &&
			  POWER_DISPLACEMENT(word_at(flow, i)) == -8;
	return pushes < FOREIGN_PUSHES;
}

void power_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows)
{
	g_autofree uint8_t *states = g_malloc0(code->size / POWER_BYTES);
	struct flow flow = { code->bytes, code->size / POWER_BYTES, states };

	rows_add(rows, code->address, code->body_rule);
	*budget -= flow.count / WORDS_SWEPT_PER_DECODE;
	if (code->address % POWER_BYTES || !follows_the_abi(&flow))
		return;
	fill_tail_calls(&flow);
	sweep(&flow, sweep_backwards, budget);
	for (uint32_t i = 0; i < flow.count; i++)
		if ((!i && code->starts_function) || is_global_entry(word_at(&flow, i)))
			fill(&flow, i, IN_LINK);
	sweep(&flow, sweep_forwards, budget);
	fill_stubs(&flow);
	sweep(&flow, sweep_backwards, budget);
	prefer_origins(&flow);
	mark_clone(&flow);
	mark_signal_returns(&flow);
	mark_entry_point(&flow, (code->entry_point - code->address) / POWER_BYTES);
	for (uint32_t i = 0; i < flow.count; i++)
		if (!i || states[i] != states[i - 1])
			rows_add(rows, code->address + (uint64_t)i * POWER_BYTES,
				 states[i] ? rule_of(states[i]) : code->body_rule);
}

/* Between functions lie no-ops and traceback tables. Any code has a branch. */
bool power_is_padding(const uint8_t *bytes, size_t size)
{
	struct flow flow = { bytes, size / POWER_BYTES };

	for (uint32_t i = 0; i < flow.count; i++)
		if (power_is_branch(word_at(&flow, i)))
			return false;
	return true;
}
