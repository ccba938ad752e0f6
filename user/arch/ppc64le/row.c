/* POWER's row of the table of architectures. Big-endian files are refused before they get here. */
#include <elf.h>

#include "arch/arch.h"
#include "arch/ppc64le/linking.h"
#include "arch/ppc64le/unwinding.h"

const struct arch arch_ppc64le = {
	.name = "ppc64le",
	.interrupt_entries =
		(const char *const[]){ "irq_exit", "timer_interrupt", "decrementer_common",
				       "do_IRQ", "hardware_interrupt_common", "h_virt_irq_common",
				       "doorbell_exception", "doorbell_super_common",
				       "h_doorbell_common", "replay_soft_interrupts",
				       "__replay_soft_interrupts", NULL },
	.uname = "ppc64le",
	.machine = EM_PPC64,
	.word_bytes = 8,
	.sizes = { 65536, 128 },
	.chains_have_link_register = true,
	.linking = &power_linking,
	.unwinding = &power_unwinding,
#ifdef __powerpc64__
	/* Without a decoder, nothing asks for its members. */
	.host = &(const struct arch_host){ 0 },
#endif
};
