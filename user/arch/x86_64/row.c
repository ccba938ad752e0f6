/* x86's rows of the table of architectures. */
#include <elf.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/linking.h"
#include "arch/x86_64/patterns.h"
#include "arch/x86_64/registers.h"
#include "arch/x86_64/unwinding.h"
#include "arch/x86_64/vdso.h"

static const struct arch_decoder decoder = {
	.decode = x86_decode,
	.disassemble = x86_disassemble,
	.decode_moves = x86_move_decode,
	.decode_sum = x86_sum_decode,
	.frame_bases = x86_frame_bases,
	.has_call_to = x86_has_call_to,
	.replay_write = x86_replay_write,
	.address_bytes = 8,
	.register_count = UNWIND_R15 + 1,
	.stack_pointer = UNWIND_RSP,
	.frame_pointer = UNWIND_RBP,
	.arguments = { UNWIND_RDI, UNWIND_RSI, UNWIND_RDX, UNWIND_RCX, UNWIND_R8, UNWIND_R9 },
	.argument_count = 6,
	.result = UNWIND_RAX,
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

const struct arch arch_i386 = {
	.name = "32-bit x86",
	.uname = "i?86",
	.machine = EM_386,
	.word_bytes = 4,
	.linking = &i386_linking,
	.unwinding = &i386_unwinding,
};

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.interrupt_entries = (const char *const[]){ "sysvec_", "common_interrupt", "asm_sysvec_",
						    "asm_common_interrupt", "fred_extint", NULL },
	.uname = "x86_64",
	.machine = EM_X86_64,
	.word_bytes = 8,
	.compat = &arch_i386,
	.linking = &x86_64_linking,
	.unwinding = &x86_64_unwinding,
	.decoder = &decoder,
#ifdef __x86_64__
	.host = &(const struct arch_host){ flush_line, is_emulated_at_probe, x86_copy_compat_vdso },
#endif
};
