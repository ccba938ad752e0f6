/* HotSpot, as the members of a struct runtime. */
#pragma once

#include "runtimes/common/runtime.h"
#include "runtimes/hotspot/layout.h"

#define HOTSPOT_LIBRARY "libjvm.so"

bool hotspot_recognize(struct binary *binary, const char *path,
		       uint8_t layout[RUNTIME_LAYOUT_BYTES], uint64_t *state);
void hotspot_walk(struct runtime_walk *walk, struct runtime_port *port);
bool hotspot_name(const struct code_message *code, size_t bytes, uint32_t position,
		  struct runtime_naming *naming);
