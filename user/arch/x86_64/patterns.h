/* Code that is recognised by its bytes. struct arch_unwinding has the contracts. */
#pragma once

#include "arch/unwinding.h"

bool x86_is_padding(const uint8_t *bytes, size_t size);
bool x86_is_v8_builtins(const struct bare_code *code);
void x86_find_marks(const struct bare_code *code, GArray *marks);
bool x86_has_call_to(const uint8_t *bytes, size_t size, uint64_t address, uint64_t target);
