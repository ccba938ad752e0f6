/* What a runtime implements in user space. */
#pragma once

#include "elf/binary.h"
#include "runtimes/runtime.h"

/* How a walk on the host reaches the process. */
struct runtime_port {
	bool (*read)(struct runtime_port *port, void *to, size_t bytes, uint64_t address);
	void (*describe)(struct runtime_port *port, const struct code_message *code, size_t bytes);
};

/* It owns its strings. */
struct runtime_line {
	char *function;
	char *file;    /* or NULL */
	uint32_t line; /* or 0 */
};

static inline void runtime_line_clear(struct runtime_line *line)
{
	g_clear_pointer(&line->function, g_free);
	g_clear_pointer(&line->file, g_free);
}

struct runtime {
	const char *module; /* the path of its frames' module */
	/*
	 * Whether the binary holds a version that can be read. If so it fills in the layout, and
	 * the link-time address of the runtime's state. Another version gets a notice. It is asked
	 * of every file, so its "no" must be cheap.
	 */
	bool (*recognize)(struct binary *binary, const char *path,
			  uint8_t layout[RUNTIME_LAYOUT_BYTES], uint64_t *state);
	/* Does what BPF does, for a thread that is asleep. */
	void (*walk)(struct runtime_walk *walk, struct runtime_port *port);
	/* False if the description, which is untrusted, names nothing. */
	bool (*name)(const struct code_message *code, size_t bytes, uint32_t position,
		     struct runtime_line *line);
};
