/* Rules for code without call frame information, from following the stack's height through it. */
#pragma once

#include "arch/frame_state.h"
#include "arch/function.h"
#include "arch/unwinding.h"
#include "unwind/rows.h"

/* Places are offsets into the code. Each instruction that is decoded takes one from the budget. */
struct flow *flow_create(const struct frame_reader *reader, const struct bare_code *code,
			 int64_t *budget);
void flow_destroy(struct flow *flow);
DEFINE_AUTOPTR(flow, flow_destroy)

/* What the architecture knows comes first: its trampolines, and other states than a function's. */
void flow_claim_planted(struct flow *flow, const GArray *marks);
void flow_assume(struct flow *flow, uint32_t at, struct frame_state state);
/* Follows the entry point, what is called, and then all that is left. */
void flow_follow_rest(struct flow *flow);

/* RULE_NONE unless an instruction that was followed starts there. */
uint64_t flow_rule_at(const struct flow *flow, uint32_t at);
void flow_set_rule(struct flow *flow, uint32_t at, uint64_t rule);
void flow_write_rows(const struct flow *flow, struct rows *rows);

/* struct arch_decoder's frame_bases, but with the registers of a walk. */
struct frame_base *flow_frame_bases(const struct frame_reader *reader,
				    const struct function_code *function);
