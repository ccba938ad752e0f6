#include "arch/x86_64/zydis.h"

#include <glib.h>

bool zydis_decode_start(const uint8_t *bytes, size_t size, uint8_t word_bytes,
			struct zydis_instruction *decoded)
{
	if (word_bytes == 4)
		ZydisDecoderInit(&decoded->decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				 ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoded->decoder, ZYDIS_MACHINE_MODE_LONG_64,
				 ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoded->decoder, &decoded->context,
							  bytes, size, &decoded->info));
}

bool zydis_decode_operands(struct zydis_instruction *decoded)
{
	uint8_t count = decoded->info.operand_count;

	/* Users look at the first two without asking how many there are. */
	memset(decoded->operands, 0, 2 * sizeof(*decoded->operands));
	return !count ||
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoded->decoder, &decoded->context,
						       &decoded->info, decoded->operands, count));
}

bool zydis_decode(const uint8_t *bytes, size_t size, struct zydis_instruction *decoded)
{
	return zydis_decode_start(bytes, size, 8, decoded) && zydis_decode_operands(decoded);
}

uint8_t zydis_register_number(ZydisRegister part)
{
	static const uint8_t by_encoding[] = { UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
					       UNWIND_RSP, UNWIND_RBP, UNWIND_RSI, UNWIND_RDI };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
	uint8_t encoding = whole - ZYDIS_REGISTER_RAX;

	if (part == ZYDIS_REGISTER_RIP || part == ZYDIS_REGISTER_EIP)
		return REGISTER_PC;
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return REGISTER_NONE;
	return encoding < G_N_ELEMENTS(by_encoding) ? by_encoding[encoding] : encoding;
}

struct memory_access zydis_address(const struct zydis_instruction *decoded,
				   const ZydisDecodedOperand *operand, uint64_t address)
{
	struct memory_access access = {
		.displacement = operand->mem.disp.value,
		.bytes = operand->size / 8,
		.base = zydis_register_number(operand->mem.base),
		.index = zydis_register_number(operand->mem.index),
		.scale = operand->mem.scale,
		.narrow = decoded->info.address_width == 32,
		.scattered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB,
	};

	if (access.base == REGISTER_PC)
		access.displacement =
			(int64_t)(address + decoded->info.length + (uint64_t)access.displacement);
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		access.segment = SEGMENT_THREAD;
	if (operand->mem.segment == ZYDIS_REGISTER_GS)
		access.segment = SEGMENT_OTHER;
	return access;
}
