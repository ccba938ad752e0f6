#include "arch/aarch64/decoder.h"

#include "arch/aarch64/words.h"

#define CALL_OPCODE 0x25

static bool has_call_to(const uint8_t *bytes, size_t size, uint64_t address, uint64_t target)
{
	for (size_t at = -address % A64_BYTES; at + A64_BYTES <= size; at += A64_BYTES) {
		uint32_t word = a64_word(bytes + at, 0);

		if (a64_field(word, 26, 6) == CALL_OPCODE &&
		    address + at + a64_signed_field(word, 0, 26) * A64_BYTES == target)
			return true;
	}
	return false;
}

const struct arch_decoder a64_decoder = {
	.decode = a64_decode,
	.disassemble = a64_disassemble,
	.decode_moves = a64_decode_moves,
	.decode_sum = a64_decode_sum,
	.has_call_to = has_call_to,
	.frame_bases = a64_frame_bases,
	.replay_write = a64_replay_write,
	.instruction_bytes = A64_BYTES,
	.address_bytes = 7,
	.abandons_accesses = true,
	.register_count = A64_STACK_POINTER + 1,
	.stack_pointer = A64_STACK_POINTER,
	.frame_pointer = A64_FRAME_POINTER,
	.arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.argument_count = 8,
	.result = 0,
	.kept_by_calls = A64_KEPT_BY_CALLS,
};
