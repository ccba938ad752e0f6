/* Runs an arm64 program under QEMU an instruction at a time, through the stub that gdb uses. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct qemu_steps {
	GPid pid;
	FILE *connection;
};

struct arm64_state {
	uint64_t general[32]; /* sp is the last */
	uint64_t pc;
	uint32_t flags;
};

/* The program stands at its first instruction. */
struct qemu_steps qemu_steps_start(const char *program);
void qemu_steps_run_to(struct qemu_steps *steps, uint64_t address);
/* False once the program has ended, with status 0. A step makes a store-exclusive fail. */
bool qemu_steps_next(struct qemu_steps *steps);
struct arm64_state qemu_steps_state(struct qemu_steps *steps);
/* Up to 8 bytes. False if they are not mapped. */
bool qemu_steps_read(struct qemu_steps *steps, uint64_t address, size_t bytes, uint64_t *value);
