/* The operations of x86-64's struct arch_decoder, which has their contracts. */
#pragma once

#include "arch/function.h"

bool x86_decode(const uint8_t *bytes, size_t size, uint64_t address,
		struct instruction *instruction);
char *x86_disassemble(const uint8_t *bytes, size_t size, uint64_t address);
size_t x86_move_decode(const struct function_code *function, const struct instruction *instruction,
		       struct register_move moves[MAX_MOVES]);
bool x86_sum_decode(const struct function_code *function, const struct instruction *instruction,
		    uint8_t number, struct register_sum *sum);
struct frame_base *x86_frame_bases(const struct function_code *function);
int x86_replay_write(struct replay *replay, int age, uint8_t number);
