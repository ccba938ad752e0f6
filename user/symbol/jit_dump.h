/*
 * A jitdump file: a runtime's log of the code that it loads and moves, with times and source lines.
 * So, unlike a perf map, it tells which code an address held when it was sampled.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

/* The name of an address that held several functions during the time in question. */
#define JIT_REPLACED_NAME "[replaced code]"

struct jit_dump;

/* Takes over fd. Reads nothing yet: runtimes buffer their records, even the header. */
struct jit_dump *jit_dump_create(int fd);
/* Takes NULL. */
void jit_dump_destroy(struct jit_dump *dump);
DEFINE_AUTOPTR(jit_dump, jit_dump_destroy)

/* The strings are new ones, or NULL if they are not known. */
struct jit_name {
	char *function;
	char *file;
	uint32_t line;
};

void jit_name_clear(struct jit_name *name);

/*
 * Reads what the file has gained, then names the addresses, which are distinct and were sampled
 * between the two times of CLOCK_MONOTONIC. False, with no names, if it is damaged or too large.
 */
bool jit_dump_name(struct jit_dump *dump, int64_t since_ns, int64_t until_ns,
		   const uint64_t *addresses, size_t count, struct jit_name *names);
size_t jit_dump_bytes(const struct jit_dump *dump);
/* Frees what can be read again. */
void jit_dump_trim(struct jit_dump *dump);
