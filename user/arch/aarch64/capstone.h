/*
 * Capstone, in our terms. It is loaded at its first use, as relocating its tables would slow the
 * start of every command. It knows Armv8.0; extensions.h has what came later.
 */
#pragma once

#include <capstone/capstone.h>

#include "arch/instruction.h"

#define A64_TEXT_BYTES 96

struct capstone_instruction {
	unsigned int id; /* ARM64_INS_... */
	char mnemonic[CS_MNEMONIC_SIZE];
	char operand_text[A64_TEXT_BYTES];
	cs_arm64 detail;
};

/* False, after a notice, if the library is missing. Thread-safe, as the next is. */
bool capstone_is_loaded(void);
/* False if it does not know the word. */
bool capstone_decode(uint32_t word, uint64_t address, struct capstone_instruction *decoded);

/* By DWARF's numbers; REGISTER_NONE for the zero register, and for one that is not general. */
uint8_t capstone_register_number(arm64_reg name);
/* The size of a general register or a scalar one; 0 for any other operand. */
uint8_t capstone_register_bytes(const cs_arm64_op *operand);
bool capstone_is_general(const cs_arm64_op *operand);
