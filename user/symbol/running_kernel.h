/*
 * Asks the running kernel for one name at a time. That costs far less than reading /proc/kallsyms,
 * knows where each BPF program ends, and is never out of date.
 */
#pragma once

#include "symbol/kallsyms.h"

struct running_kernel;

/* NULL without the privilege to load BPF programs. */
struct running_kernel *running_kernel_open(void);
void running_kernel_close(struct running_kernel *kernel);

void running_kernel_catch_up(struct running_kernel *kernel);
/* Any kind of symbol. Its strings last until the next call. */
bool running_kernel_symbol_at(struct running_kernel *kernel, uint64_t address,
			      struct kernel_symbol *symbol);
bool running_kernel_read_code(struct running_kernel *kernel, uint64_t address, uint8_t *bytes,
			      size_t size);
