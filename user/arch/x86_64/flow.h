/* What following x86's code has to be told: trampolines, clone, and the head of a PLT. */
#pragma once

#include "arch/unwinding.h"

/* struct arch_unwinding's follow_code. */
void x86_follow_code(const struct bare_code *code, int64_t *budget, struct rows *rows);
