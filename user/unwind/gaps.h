/* Rules for what call frame information leaves out: padding, Go, V8's builtins, and other code. */
#pragma once

#include "unwind/go.h"

#define GAPS_MAX_CODE_RANGES 64

struct address_range {
	uint64_t start, end;
};

struct gaps {
	struct binary *binary;
	const struct arch_unwinding *arch;
	struct go_code go;
	/* An executable segment may hold data too; these are its sections with code, by address. */
	struct address_range code[GAPS_MAX_CODE_RANGES];
	size_t code_count;
	int64_t budget, completion_budget;
	/* The bytes that were read last. */
	GByteArray *window;
	uint64_t window_offset;
};

void gaps_init(struct gaps *gaps, struct binary *binary);
void gaps_deinit(struct gaps *gaps);
/* For addresses of the segment that the rows are at. */
void gaps_write_rows(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows);
/*
 * For a function whose rows were just written. If they say that it never moves the stack pointer,
 * and its code does, that is followed instead, and the result is true.
 */
bool gaps_correct_function(struct gaps *gaps, uint64_t start, uint64_t end, struct rows *rows);
/*
 * For a function whose call frame information has only the rule for its body. Follows its code
 * instead. False if it has written nothing, as for RULE_NONE.
 */
bool gaps_complete_function(struct gaps *gaps, uint64_t start, uint64_t end, uint64_t body_rule,
			    struct rows *rows);
