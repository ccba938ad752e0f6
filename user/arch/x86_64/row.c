/* x86-64's row of the table of architectures. */
#include <elf.h>
#include <string.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/linking.h"
#include "unwind_table.h"

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5

static bool has_call_to(const uint8_t *bytes, size_t size, uint64_t address, uint64_t target)
{
	for (size_t at = 0; at + CALL_BYTES <= size; at++) {
		int32_t distance;

		memcpy(&distance, bytes + at + 1, sizeof(distance));
		if (bytes[at] == CALL_OPCODE && address + at + CALL_BYTES + distance == target)
			return true;
	}
	return false;
}

static const struct arch_decoder decoder = {
	.decode = x86_decode,
	.disassemble = x86_disassemble,
	.decode_move = x86_move_decode,
	.frame_bases = x86_frame_bases,
	.has_call_to = has_call_to,
	.blame = x86_blame,
	.register_count = UNWIND_REGISTERS,
	.stack_pointer = UNWIND_RSP,
	.frame_pointer = UNWIND_RBP,
	.kept_by_calls = REGISTER_MASK(UNWIND_RBX) | REGISTER_MASK(UNWIND_RBP) |
			 REGISTER_MASK(UNWIND_RSP) | 0xf << UNWIND_R12,
};

#ifdef __x86_64__
static void flush_line(const void *address)
{
	__asm__ volatile("mfence; clflush (%0); mfence" : : "r"(address) : "memory");
}

/* Branches and pushes. */
static bool is_emulated_at_probe(const struct instruction *instruction)
{
	const struct memory_access *slot = &instruction->accesses[0];

	return instruction->flow == FLOW_BRANCH ||
	       (instruction->flow == FLOW_NEXT && instruction->access_count == 1 &&
		slot->implicit && slot->op == OP_STORE);
}
#endif

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.word_bytes = 8,
	.linking = &x86_64_linking,
	.decoder = &decoder,
#ifdef __x86_64__
	.host = &(const struct arch_host){ flush_line, is_emulated_at_probe },
#endif
};
