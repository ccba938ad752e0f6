/* The port of include/runtimes/runtime.h on the host. A walk's `port` is a struct runtime_port. */
#pragma once

#include "runtimes/common/runtime.h"

static inline bool runtime_read(struct runtime_walk *walk, void *to, uint64_t bytes,
				uint64_t address)
{
	struct runtime_port *port = GSIZE_TO_POINTER(walk->port);

	return port->read(port, to, bytes, address);
}

static inline bool runtime_code_is_new(struct runtime_walk *walk, uint64_t id)
{
	return true;
}

static inline void runtime_send_code(struct runtime_walk *walk, struct code_message *message,
				     uint64_t bytes)
{
	struct runtime_port *port = GSIZE_TO_POINTER(walk->port);

	port->describe(port, message, bytes);
}

static inline bool runtime_has_room(struct runtime_walk *walk)
{
	return true;
}

static inline struct walk *runtime_native_walk(struct runtime_walk *walk)
{
	return ((struct runtime_port *)GSIZE_TO_POINTER(walk->port))->native;
}

static inline uint64_t runtime_recall(struct runtime_walk *walk, uint64_t key)
{
	return 0;
}

static inline void runtime_remember(struct runtime_walk *walk, uint64_t key, uint64_t value)
{
}

#define RUNTIME_FUNCTION static
#define RUNTIME_LOOP(name, type, step)                                                             \
	static void name(typeof(type) *walk, uint32_t limit)                                       \
	{                                                                                          \
		while (limit-- && step(walk))                                                      \
			continue;                                                                  \
	}
