/* Rules for code without call frame information, from following the stack's height through it. */
#pragma once

#include "arch/frame_state.h"
#include "arch/function.h"
#include "arch/unwinding.h"
#include "unwind/rows.h"

/* Places are offsets into the code. Each instruction that is decoded takes one from the budget. */
struct follower *follower_create(const struct frame_reader *reader, const struct bare_code *code,
				 int64_t *budget);
void follower_destroy(struct follower *follower);
DEFINE_AUTOPTR(follower, follower_destroy)

/* What the architecture knows comes first: its trampolines, and other states than a function's. */
void follower_claim_planted(struct follower *follower, const GArray *marks);
void follower_assume(struct follower *follower, uint32_t at, struct frame_state state);
/* Follows the entry point, what is called, and then all that is left. */
void follower_follow_rest(struct follower *follower);

/* RULE_NONE unless an instruction that was followed starts there. */
uint64_t follower_rule_at(const struct follower *follower, uint32_t at);
void follower_set_rule(struct follower *follower, uint32_t at, uint64_t rule);
void follower_write_rows(const struct follower *follower, struct rows *rows);

/* struct arch_decoder's frame_bases, but with the registers of a walk. */
struct frame_base *follower_frame_bases(const struct frame_reader *reader,
					const struct function_code *function);
