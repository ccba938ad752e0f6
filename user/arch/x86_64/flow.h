/* Rules for code without call frame information, from following the stack's height through it. */
#pragma once

#include "arch/unwinding.h"
#include "unwind/rows.h"

/* struct arch_unwinding's follow_code. */
void flow_write_rows(const struct bare_code *code, int64_t *budget, struct rows *rows);
