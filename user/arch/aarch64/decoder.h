/* A64's struct arch_decoder, which has the contracts of these operations. */
#pragma once

#include "arch/function.h"

#define A64_FRAME_POINTER 29
#define A64_LINK_REGISTER 30
#define A64_STACK_POINTER 31
/* x19 to x29, and sp. */
#define A64_KEPT_BY_CALLS (0x7ffU << 19 | REGISTER_MASK(A64_STACK_POINTER))

extern const struct arch_decoder a64_decoder;

bool a64_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct instruction *instruction);
char *a64_disassemble(const uint8_t *bytes, size_t size, uint64_t address);
size_t a64_decode_moves(const struct function_code *function, const struct instruction *instruction,
			struct register_move moves[MAX_MOVES]);
bool a64_decode_sum(const struct function_code *function, const struct instruction *instruction,
		    uint8_t number, struct register_sum *sum);
struct frame_base *a64_frame_bases(const struct function_code *function);
int a64_replay_write(struct replay *replay, int age, uint8_t number);
