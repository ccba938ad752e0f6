/* Runs the instructions of one FDE, for the few registers that a row holds. */
#pragma once

#include "unwind/cfi.h"

/* From an instruction that is malformed or unknown on, the rule is UNWIND_UNSUPPORTED. */
void cfi_program_run(const struct cfi *cfi, struct cursor program,
		     const struct cfi_function *function, struct rows *rows);
uint64_t cfi_program_body_rule(const struct cfi *cfi, struct cursor program);
