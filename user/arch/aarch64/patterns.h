/* arm64 code that is known by its bytes. These are members of struct arch_unwinding. */
#pragma once

#include "arch/unwinding.h"

bool arm64_is_padding(const uint8_t *bytes, size_t size);
bool arm64_is_v8_builtins(const struct bare_code *code);
void arm64_find_marks(const struct bare_code *code, GArray *marks);
void arm64_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows);
