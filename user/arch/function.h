/*
 * A function's instructions. Code with instructions of many lengths cannot be read backwards, so
 * boundaries always come from decoding forwards from a known start.
 */
#pragma once

#include "arch/arch.h"
#include "base/cleanup.h"

/* Longer functions are not decoded. */
#define FUNCTION_MAX_BYTES (256UL * 1024)

struct function_code {
	const struct arch_decoder *decoder;
	uint64_t address;
	uint8_t *bytes;
	size_t size;
	/* In order of address. They stop at the first bytes that are no instruction. */
	struct instruction *instructions;
	size_t count;
	GPtrArray *jumps; /* the direct branches and jumps, in order of target */
};

/* The bytes are copied. */
struct function_code *function_code_decode(const struct arch_decoder *decoder, const uint8_t *bytes,
					   size_t size, uint64_t address);
/*
 * For bytes in which one instruction is known to start, at `known`, and no function is. It holds
 * that one and those before it on which decoding from every possible start agrees. NULL if there
 * are none before it.
 */
struct function_code *function_code_decode_around(const struct arch_decoder *decoder,
						  const uint8_t *bytes, size_t size,
						  uint64_t address, uint64_t known);
void function_code_destroy(struct function_code *function);
DEFINE_AUTOPTR(function_code, function_code_destroy)

/* The instruction that starts exactly there, or NULL. */
const struct instruction *function_code_at(const struct function_code *function, uint64_t address);
/* The direct branches and jumps that lead to the instruction. */
const struct instruction *const *function_code_jumps_to(const struct function_code *function,
							const struct instruction *target,
							size_t *count);
/* The instruction that runs on into this one, or NULL if it is reached only by jumps. */
const struct instruction *function_code_above(const struct function_code *function,
					      const struct instruction *instruction);
