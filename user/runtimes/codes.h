/*
 * The descriptions of code that walks have sent, within a limit. When that is reached all are
 * withdrawn: BPF describes again what still runs, and the rest goes once no sample can name it.
 */
#pragma once

#include "runtimes/common/runtime.h"

struct codes;

struct codes *codes_create(uint32_t most_codes, size_t most_bytes);
void codes_destroy(struct codes *codes);

void codes_add(struct codes *codes, const struct code_message *message, size_t bytes);
/* Fills `lines`, and returns the frame's runtime; or NULL if it has no name. */
const struct runtime *codes_name(struct codes *codes, uint64_t frame, GArray *lines);

size_t codes_bytes(const struct codes *codes);
bool codes_are_full(const struct codes *codes);
/* Call after each drain has been decoded. */
void codes_drained(struct codes *codes,
		   void (*withdraw)(const struct code_message *code, void *context), void *context);
