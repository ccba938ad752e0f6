#include "arch/aarch64/patterns.h"

#include "arch/aarch64/frame_state.h"
#include "arch/aarch64/registers.h"
#include "arch/aarch64/words.h"
#include "unwind/follower.h"

/* How many of V8's prologues mark its builtins. Node has over a thousand. */
#define V8_PROLOGUES 200
#define MOST_WORDS 6

#define CALL_EXIT 93
#define CALL_SIGRETURN 139
#define CALL_CLONE 220
#define CALL_CLONE3 435

#define MOV_X29_SP 0x910003fdU
#define CMP_X0_0 0xf100001fU

/* An instruction, and those of its bits that may be anything. */
struct form {
	uint32_t word, free_bits;
};

#define ANY_B                                                                                      \
	{                                                                                          \
		0x14000000, 0x03ffffff                                                             \
	}
#define ANY_BL                                                                                     \
	{                                                                                          \
		0x94000000, 0x03ffffff                                                             \
	}
#define ANY_TARGET(word)                                                                           \
	{                                                                                          \
		word, 0x00ffffe0                                                                   \
	}
#define B_EQ ANY_TARGET(0x54000000)
#define B_LT ANY_TARGET(0x5400000b)
#define SYSTEM_CALL(number)                                                                        \
	{ A64_MOV(8, number) },                                                                    \
	{                                                                                          \
		A64_SVC_0                                                                          \
	}

#define RULE_AFTER_PLT UNWIND_RULE(UNWIND_OFFSET, UNWIND_SP, 16, UNWIND_SLOT_SAME, 1)
#define RULE_CLONED UNWIND_RULE(UNWIND_CLONED, UNWIND_SP, 0, 0, 0)

static const struct pattern {
	struct form forms[MOST_WORDS]; /* the first is exact */
	uint64_t rule;
	uint8_t skipped; /* instructions before the mark starts */
	bool is_planted;
	uint32_t until; /* the mark goes on to the end of this instruction */
} patterns[] = {
	/* Where signal handlers return to. */
	{ { SYSTEM_CALL(CALL_SIGRETURN) }, RULE_SIGNAL, .is_planted = true },
	/* Where glibc's makecontext has a function return to: mov x0, x19; cbnz x0; b exit. */
	{ { { A64_NOP }, { 0xaa1303e0 }, ANY_TARGET(0xb5000000), ANY_B }, RULE_ROOT, 0, true },
	{ { { A64_BTI_C }, { 0xaa1303e0 }, ANY_TARGET(0xb5000000), ANY_B }, RULE_ROOT, 0, true },
	/* glibc's entry points say that they are roots only after their first instruction. */
	{ { { A64_NOP }, { A64_MOV(29, 0) }, { A64_MOV(30, 0) } }, RULE_ROOT },
	{ { { A64_BTI_C }, { A64_MOV(29, 0) }, { A64_MOV(30, 0) } }, RULE_ROOT },
	/* glibc's swapcontext points x30 at its own end, where mov x30, x1 restores it. */
	{ { { 0xa90bf81f }, { 0x1000001e, 0x60ffffe0 } },
	  RULE_UNSUPPORTED,
	  2,
	  .until = 0xaa0103fe },
	/* glibc's lazy binding starts with stp x8, x9, [sp, #-208]!, below what the PLT pushed. */
	{ { { A64_NOP }, { 0xa9b327e8 } }, RULE_AFTER_PLT },
	{ { { A64_BTI_C }, { 0xa9b327e8 } }, RULE_AFTER_PLT },
	/* glibc's rawmemchr: mov x15, x30; mov x14, x0; bl strlen; add x0, x14, x0; ret x15. */
	{ { { 0xaa1e03ef }, { 0xaa0003ee }, ANY_BL, { 0x8b0001c0 }, { 0xd65f01e0 } },
	  UNWIND_RULE(UNWIND_IN_REGISTER, UNWIND_X15, 0, 0, 0),
	  1 },
	/* Where the child of glibc's clone and clone3 runs the parent's code, and of musl's. */
	{ { SYSTEM_CALL(CALL_CLONE), { CMP_X0_0 }, B_EQ, B_LT, { A64_RET } }, RULE_CLONED, 2 },
	{ { SYSTEM_CALL(CALL_CLONE3), { CMP_X0_0 }, B_EQ, B_LT, { A64_RET } }, RULE_CLONED, 2 },
	{ { SYSTEM_CALL(CALL_CLONE), { 0xb4000040 }, { A64_RET } }, RULE_CLONED, 2 },
	/* musl's child: ldp x1, x0, [sp], #16; blr x1; and it exits. */
	{ { { 0xa8c103e1 }, { 0xd63f0020 }, SYSTEM_CALL(CALL_EXIT) }, RULE_ROOT },
};

bool arm64_is_padding(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / A64_BYTES; i++)
		if (a64_word(bytes, i) && a64_word(bytes, i) != A64_NOP)
			return false;
	return true;
}

/*
 * V8's builtins keep frame pointers, as its JIT code does, and move the stack in ways that cannot
 * be followed. No compiler writes their prologue, in which x16 then gets the type of the frame.
 */
bool arm64_is_v8_builtins(const struct bare_code *code)
{
	int count = 0;

	for (size_t i = 1; i < code->size / A64_BYTES; i++)
		count += a64_word(code->bytes, i - 1) == MOV_X29_SP &&
			 (a64_word(code->bytes, i) & ~A64_MOV_VALUE(0x7f)) == A64_MOV(16, 0);
	return count >= V8_PROLOGUES;
}

/* How many instructions from here on belong to the pattern. 0 if it is not here. */
static size_t match(const struct pattern *pattern, const uint8_t *bytes, size_t words)
{
	size_t count = 0;

	for (; count < MOST_WORDS && pattern->forms[count].word; count++)
		if (count == words || (a64_word(bytes, count) & ~pattern->forms[count].free_bits) !=
					      pattern->forms[count].word)
			return 0;
	while (pattern->until && a64_word(bytes, count - 1) != pattern->until)
		if (count++ == MIN(words, CODE_MARK_MAX_BYTES / A64_BYTES))
			return 0;
	return count;
}

/* One of 64 bits, so that a single test turns nearly every instruction away. */
static uint64_t bit_of(uint32_t word)
{
	return 1UL << (word * 0x9e3779b1U >> 26);
}

void arm64_find_marks(const struct bare_code *code, GArray *marks)
{
	size_t words = code->size / A64_BYTES;
	uint64_t firsts = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		firsts |= bit_of(patterns[i].forms[0].word);
	for (size_t at = 0; at < words; at++) {
		bool may_match = firsts & bit_of(a64_word(code->bytes, at));

		for (size_t i = 0; may_match && i < G_N_ELEMENTS(patterns); i++) {
			const struct pattern *pattern = &patterns[i];
			size_t count = match(pattern, code->bytes + at * A64_BYTES, words - at);
			struct code_mark mark = { code->address +
							  (at + pattern->skipped) * A64_BYTES,
						  code->address + (at + count) * A64_BYTES,
						  pattern->rule, pattern->is_planted };

			if (count)
				g_array_append_val(marks, mark);
		}
	}
}

static bool is_jump(uint32_t word)
{
	return word >> 26 == 0x14000000 >> 26;
}

/*
 * For an erratum of the Cortex-A53, linkers move a load or a store out of the middle of a function,
 * and add a jump back. That looks like a small function with a tail call.
 */
static bool may_be_moved_access(const struct bare_code *code, size_t at)
{
	uint32_t before = at ? a64_word(code->bytes, at - 1) : 0,
		 jump = a64_word(code->bytes, at + 1);
	uint64_t target = code->address + (at + 1 + a64_signed_field(jump, 0, 26)) * A64_BYTES;

	return (a64_word(code->bytes, at) & 0x3b000000) == 0x39000000 && is_jump(jump) &&
	       (!before || before == A64_NOP || is_jump(before)) && !code->starts_function &&
	       (target < code->gap_start || target >= code->gap_end);
}

static void correct_rules(struct follower *follower, const struct bare_code *code)
{
	size_t words = code->size / A64_BYTES;

	for (size_t at = 0; at + 1 < words; at++) {
		if (!may_be_moved_access(code, at))
			continue;
		follower_set_rule(follower, at * A64_BYTES, RULE_NONE);
		follower_set_rule(follower, (at + 1) * A64_BYTES, RULE_NONE);
	}
	/* _init and _fini start with what looks like padding, where a landing pad may stand. */
	if (words > 1 && a64_word(code->bytes, 0) == A64_NOP &&
	    follower_rule_at(follower, A64_BYTES) == arm64_frames.rule(&arm64_frames.entry))
		follower_set_rule(follower, 0, follower_rule_at(follower, A64_BYTES));
}

void arm64_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows)
{
	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(struct code_mark));
	g_autoptr(follower) follower = follower_create(&arm64_frames, code, budget);
	size_t words = code->size / A64_BYTES;

	arm64_find_marks(code, marks);
	follower_claim_planted(follower, marks);
	for (size_t at = 0; at < words; at++)
		if (a64_word(code->bytes, at) == A64_PUSH_X16_X30)
			follower_assume(follower,
					(at - (at && a64_word(code->bytes, at - 1) == A64_BTI_C)) *
						A64_BYTES,
					arm64_frames.entry);
	follower_follow_rest(follower);
	correct_rules(follower, code);
	for (guint i = 0; i < marks->len; i++) {
		const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);

		for (uint64_t address = mark->start; address != mark->end; address += A64_BYTES)
			follower_set_rule(follower, address - code->address, mark->rule);
	}
	follower_write_rows(follower, rows);
}
