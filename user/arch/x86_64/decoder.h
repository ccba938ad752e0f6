/* The operations of x86-64's struct arch_decoder, which has their contracts. */
#pragma once

#include "arch/function.h"
#include "recipe.h"

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct instruction *instruction);
char *x86_disassemble(const uint8_t *bytes, size_t size, uint64_t address);
bool x86_move_decode(const struct function_code *function, const struct instruction *instruction,
		     struct register_move *move);
bool x86_sum_decode(const struct function_code *function, const struct instruction *instruction,
		    struct register_sum *sum);
struct frame_base *x86_frame_bases(const struct function_code *function);
struct recipe x86_blame(const struct function_code *function, const struct instruction *sampled);
