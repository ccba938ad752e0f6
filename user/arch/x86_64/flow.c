#include "arch/x86_64/flow.h"

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/frame_state.h"
#include "arch/x86_64/patterns.h"
#include "unwind/follower.h"

/* How soon after its system call clone tells the child from the parent. */
#define MAX_CLONE_INSTRUCTIONS 8

/* The next place at or after `at` where the bytes are, or the code's size. */
static uint32_t find(const struct bare_code *code, uint32_t at, const char *bytes, size_t size)
{
	const uint8_t *found = memmem(code->bytes + at, code->size - at, bytes, size);

	return found ? found - code->bytes : code->size;
}

static const char *system_call_bytes(const struct bare_code *code)
{
	return code->word_bytes == 8 ? "\x0f\x05" : "\xcd\x80";
}

/*
 * After clone's system call the child runs the parent's code for a moment, on a stack that has no
 * return address. Unless that is known, the code must be seen to lead on to a root.
 */
static void mark_clone(struct follower *follower, const struct bare_code *code, int64_t *budget,
		       uint32_t at, bool is_known)
{
	uint32_t places[MAX_CLONE_INSTRUCTIONS];
	struct outline instruction = { INSTRUCTION_PLAIN };
	bool branches = false;
	size_t count = 0;

	while (count < MAX_CLONE_INSTRUCTIONS && at < code->size &&
	       (instruction.kind == INSTRUCTION_PLAIN || instruction.kind == INSTRUCTION_BRANCH) &&
	       UNWIND_ROW_KIND(follower_rule_at(follower, at)) == UNWIND_OFFSET && --*budget >= 0 &&
	       x86_frames(code->word_bytes)
		       ->step(code->bytes + at, code->size - at, code->word_bytes, &instruction,
			      NULL)) {
		places[count++] = at;
		at += instruction.size;
		branches |= instruction.kind == INSTRUCTION_BRANCH;
	}
	if (!is_known && !(branches && instruction.kind == INSTRUCTION_PLAIN && at < code->size &&
			   follower_rule_at(follower, at) == RULE_ROOT))
		return;
	while (count--)
		follower_set_rule(
			follower, places[count],
			rule_of_kind(follower_rule_at(follower, places[count]), UNWIND_CLONED));
}

/* A lazy PLT's common part, push x(%rip); jmp *y(%rip), is entered with an index pushed. */
static void follow_plt_heads(struct follower *follower, const struct bare_code *code)
{
	for (uint32_t at = 0; (at = find(code, at, "\xff\x35", 2)) + 9 < code->size; at++) {
		const uint8_t *jump = code->bytes + at + 6;

		if (!memcmp(jump + (*jump == 0xf2), "\xff\x25", 2))
			follower_assume(follower, at,
					(struct frame_state){ 2 * code->word_bytes,
							      .word_bytes = code->word_bytes });
	}
}

void x86_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows)
{
	const struct frame_reader *reader = x86_frames(code->word_bytes);
	const char *system_call = system_call_bytes(code);
	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(struct code_mark));
	g_autoptr(follower) follower = follower_create(reader, code, budget);
	/* glibc ends clone's call frame information just before the system call. */
	bool starts_in_clone = code->address == code->gap_start && code->size >= 2 &&
			       !memcmp(code->bytes, system_call, 2) &&
			       UNWIND_ROW_KIND(rows->rule) == UNWIND_OFFSET;

	x86_find_marks(code, marks);
	follower_claim_planted(follower, marks);
	if (starts_in_clone)
		follower_assume(follower, 0, reader->state_of_rule(rows->rule, code->word_bytes));
	follow_plt_heads(follower, code);
	follower_follow_rest(follower);
	for (uint32_t at = 0; (at = find(code, at, system_call, 2)) < code->size; at++)
		if (follower_rule_at(follower, at) != RULE_NONE)
			mark_clone(follower, code, budget, at + 2, !at && starts_in_clone);
	follower_write_rows(follower, rows);
}

struct frame_base *x86_frame_bases(const struct function_code *function)
{
	return follower_frame_bases(&x86_64_frames, function);
}
