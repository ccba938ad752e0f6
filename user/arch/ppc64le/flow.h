/* Unwind rules from POWER's code itself. arch/unwinding.h has the contracts. */
#pragma once

#include "arch/unwinding.h"

bool power_is_padding(const uint8_t *bytes, size_t size);
void power_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows);
