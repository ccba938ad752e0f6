/* Steps a program of another architecture under QEMU's user mode, through its stub for gdb. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct emulated {
	GPid pid;
	int socket;
	int memory; /* the emulator's, where the program has its own addresses */
	char *folder;
	char reply[4096];
};

/* The command starts with the emulator. It leaves the program at its first instruction. */
void emulated_start(struct emulated *program, const char *command);
void emulated_finish(struct emulated *program);

/* The first so many, in gdb's order. Each has 64 bits. */
void emulated_registers(struct emulated *program, uint64_t *registers, size_t count);
uint64_t emulated_word(const struct emulated *program, uint64_t address);
/* Until it reaches any of these. */
void emulated_run_to(struct emulated *program, const uint64_t *addresses, size_t count);
/* From the first instruction, which has this stack pointer, on to the end of the dynamic loader. */
void emulated_skip_loader(struct emulated *program, uint64_t sp, uint64_t pc);

enum emulated_stop {
	EMULATED_STEPPED,
	EMULATED_SIGNALLED, /* SIGUSR1 waits; the next step enters its handler */
	EMULATED_EXITED,
};

enum emulated_stop emulated_step(struct emulated *program, enum emulated_stop last);
