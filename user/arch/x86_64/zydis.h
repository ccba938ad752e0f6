/* The decoder library, for the files of this folder. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/registers.h"

struct zydis_instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoder decoder;
	ZydisDecoderContext context;
};

/* In two steps, for users that seldom need the operands. */
bool zydis_decode_start(const uint8_t *bytes, size_t size, uint8_t word_bytes,
			struct zydis_instruction *decoded);
bool zydis_decode_operands(struct zydis_instruction *decoded);
/* Both steps, for 64-bit code. */
bool zydis_decode(const uint8_t *bytes, size_t size, struct zydis_instruction *decoded);
/* The general register of which this is a part, REGISTER_PC, or REGISTER_NONE. */
uint8_t zydis_register_number(ZydisRegister part);
/* Where a memory operand points. What is done there is left unset. */
struct memory_access zydis_address(const struct zydis_instruction *decoded,
				   const ZydisDecodedOperand *operand, uint64_t address);
