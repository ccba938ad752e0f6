/* Instructions that linkers, C libraries and the kernel write, as the words that they are. */
#pragma once

#include <stdint.h>
#include <string.h>

#define A64_BYTES 4

#define A64_NOP 0xd503201fU
#define A64_BTI_C 0xd503245fU
#define A64_AUTIA1716 0xd503219fU
#define A64_SVC_0 0xd4000001U
#define A64_RET 0xd65f03c0U
#define A64_BR_X17 0xd61f0220U
#define A64_PUSH_X16_X30 0xa9bf7bf0U /* how the common part of a PLT starts */
#define A64_MOV_VALUE(value) ((uint32_t)(value) << 5)
#define A64_MOV(number, value) (0xd2800000U | A64_MOV_VALUE(value) | (number))

static inline uint32_t a64_word(const uint8_t *bytes, size_t index)
{
	uint32_t word;

	memcpy(&word, bytes + index * A64_BYTES, sizeof(word));
	return word;
}

/* The field of so many bits that starts at bit `low`. */
static inline uint32_t a64_field(uint32_t word, int low, int bits)
{
	return word >> low & ((1U << bits) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, int low, int bits)
{
	int64_t sign = 1L << (bits - 1);

	return (a64_field(word, low, bits) ^ sign) - sign;
}
