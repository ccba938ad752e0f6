/* V8, as the members of a struct runtime. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/v8/layout.h"

bool v8_recognize(struct binary *binary, const char *path, uint8_t layout[RUNTIME_LAYOUT_BYTES],
		  uint64_t *state);
void v8_walk(struct runtime_walk *walk, struct runtime_port *port);
bool v8_name(const struct code_message *code, size_t bytes, uint32_t position,
	     struct runtime_naming *naming);
GBytes *v8_shrink(const struct code_message *code, size_t bytes);
