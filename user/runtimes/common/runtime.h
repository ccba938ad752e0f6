/* What a runtime implements in user space. */
#pragma once

#include "elf/binary.h"
#include "profile/profile.h"
#include "runtimes/runtime.h"

/* How a walk on the host reaches the process. */
struct runtime_port {
	bool (*read)(struct runtime_port *port, void *to, size_t bytes, uint64_t address);
	void (*describe)(struct runtime_port *port, const struct code_message *code, size_t bytes);
	struct walk *native;
};

/* What a frame is named with. */
struct runtime_naming {
	GArray *lines; /* from runtime_lines_create */
	/* The description of other code, or NULL. */
	const struct code_message *(*find)(struct runtime_naming *naming, uint64_t id,
					   size_t *bytes);
};

static inline void runtime_line_clear(void *line)
{
	g_free((char *)((struct source_line *)line)->function);
	g_free((char *)((struct source_line *)line)->file);
}

/* An array of struct source_line that owns their strings. */
static inline GArray *runtime_lines_create(void)
{
	GArray *lines = g_array_new(false, false, sizeof(struct source_line));

	g_array_set_clear_func(lines, runtime_line_clear);
	return lines;
}

/* It takes over the strings. The file may be NULL, and the line 0. */
static inline void runtime_add_line(struct runtime_naming *naming, char *function, char *file,
				    uint32_t line)
{
	g_array_append_vals(naming->lines, &(struct source_line){ function, file, line }, 1);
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
	/*
	 * Adds a line for each function at the position, innermost first: all but the last were
	 * inlined. False if the description, which is untrusted, names nothing.
	 */
	bool (*name)(const struct code_message *code, size_t bytes, uint32_t position,
		     struct runtime_naming *naming);
	/* For STEPPING_RUNTIME: its file's name, by which it is found in a process. */
	const char *library;
	/* Optional. What is to be kept in the place of a description, or NULL for all of it. */
	GBytes *(*shrink)(const struct code_message *code, size_t bytes);
};
