/* CPython, as the members of a struct runtime. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/python/layout.h"

bool python_recognize(struct binary *binary, const char *path, uint8_t layout[RUNTIME_LAYOUT_BYTES],
		      uint64_t *state);
void python_walk(struct runtime_walk *walk, struct runtime_port *port);
bool python_name(const struct code_message *code, size_t bytes, uint32_t position,
		 struct runtime_naming *naming);

/* Of Python 3.MINOR, or NULL. From 3.13 each build has the offsets of its lists itself. */
const struct python_layout *python_layout_of(uint32_t minor);
