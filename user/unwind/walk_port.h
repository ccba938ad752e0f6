/* The stepper's port for a saved stack. Each architecture compiles its stepper against this. */
#pragma once

#include "stepper/walk.h"

struct walk_port {
	const struct saved_stack *stack;
	struct walk walk;
};

bool port_read(struct walk_port *port, uint64_t address, uint64_t *word);
enum stack_end port_locate(struct walk_port *port, uint64_t pc, uint64_t *frame, uint64_t *row);
