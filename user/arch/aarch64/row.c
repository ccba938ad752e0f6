/* arm64's row of the table of architectures. */
#include <elf.h>

#include "arch/aarch64/decoder.h"
#include "arch/aarch64/linking.h"
#include "arch/aarch64/unwinding.h"
#include "arch/arch.h"

#ifdef __aarch64__
static void flush_line(const void *address)
{
	__asm__ volatile("dsb sy; dc civac, %0; dsb sy; isb" : : "r"(address) : "memory");
}

static bool is_emulated_at_probe(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH;
}

static const struct arch_host host = {
	.flush_line = flush_line,
	.is_emulated_at_probe = is_emulated_at_probe,
};
#endif

const struct arch arch_aarch64 = {
	.name = "arm64",
	.interrupt_entries = (const char *const[]){ "el1h_64_irq", "el0t_64_irq", "el1_interrupt",
						    "el0_interrupt", "gic_handle_irq", NULL },
	.uname = "aarch64",
	.machine = EM_AARCH64,
	.word_bytes = 8,
	.sizes = { 4096, 64 },
	.linking = &arm64_linking,
	.unwinding = &arm64_unwinding,
	.decoder = &a64_decoder,
#ifdef __aarch64__
	.host = &host,
#endif
};
