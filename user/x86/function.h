/*
 * A function's instructions. x86 code cannot be read backwards, so boundaries always come from
 * decoding forwards from a known start.
 */
#pragma once

#include "base/cleanup.h"
#include "x86/access.h"

/* Longer functions are not decoded. */
#define X86_MAX_FUNCTION_BYTES (256UL * 1024)

struct x86_function {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
	/* In order of address. They stop at the first bytes that are no instruction. */
	struct x86_instruction *instructions;
	size_t count;
	GPtrArray *jumps; /* the direct branches and jumps, in order of target */
};

/* The bytes are copied. */
struct x86_function *x86_function_decode(const uint8_t *bytes, size_t size, uint64_t address);
void x86_function_destroy(struct x86_function *function);
DEFINE_AUTOPTR(x86_function, x86_function_destroy)

/* The instruction that starts exactly there, or NULL. */
const struct x86_instruction *x86_function_at(const struct x86_function *function,
					      uint64_t address);
/* The direct branches and jumps that lead to the instruction. */
const struct x86_instruction *const *x86_function_jumps_to(const struct x86_function *function,
							   const struct x86_instruction *target,
							   size_t *count);
/* The instruction that runs on into this one, or NULL if it is reached only by jumps. */
const struct x86_instruction *x86_function_above(const struct x86_function *function,
						 const struct x86_instruction *instruction);
